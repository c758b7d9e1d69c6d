#!/usr/bin/env bash
# Rust functions have their own names and prototypes, and records follow a new hash.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

command -v cargo >/dev/null || skip "there is no cargo"
mkdir src
printf '[package]\nname = "bits"\nversion = "0.1.0"\n[profile.release]\ndebug = true\n' >Cargo.toml
cat >src/main.rs <<'END'
struct Word(u64);
impl Word {
    #[inline(never)] fn halves(&self) -> (u32, u32) { (self.0 as u32, (self.0 >> 32) as u32) }
}
#[inline(never)] fn ones(x: u64) -> u32 { x.count_ones() }
fn main() {
    let n = std::hint::black_box(0x1234_5678_9abc);
    println!("{} {:?}", ones(n), Word(n).halves());
}
END
build() { cargo build --offline --release --quiet >out 2>err || die "cargo failed"; }
build
exits 0 show --target target/release/bits --function halves
has '^<?bits::Word>?::halves'
lacks 'from DWARF'
function_file f.s 'popcnt rax, rdi'
exits 0 verify --target target/release/bits --function bits::ones --rewrite f.s --out proofs
has 'from DWARF'

sed -i 's/0.1.0/0.2.0/' Cargo.toml
RUSTFLAGS='-C symbol-mangling-version=v0' build
exits 0 show --target target/release/bits --function Word::halves
exits 0 replace --target target/release/bits --proof proofs --output bits
has '^bits::ones: replaced'
[[ $(./bits) == "$(target/release/bits)" ]] || die "the patched program is wrong"
exits 0 check proofs --against bits --applied

# DWARF lists no parameter for some patterns.
echo '#[no_mangle] pub extern "C" fn clamp(x @ _: u64, n: u64) -> u64 { x.min(1000) + n }' >lib.rs
rustc -O -g --edition 2021 --crate-type cdylib lib.rs -o lib.so
function_file f.s 'lea rax, [rdi+rsi]'
if "$SUPO" verify --target lib.so --function clamp --rewrite f.s --assume 'n < 10' >out 2>err; then
  die "n was taken for the first parameter"
fi

# The instances of a generic function share a name, but not a precondition or a result's type.
cat >generic.rs <<'END'
#[inline(never)] fn rem<const N: u32>(x: u32) -> u32 { x % N }
#[inline(never)] fn low<T: From<u32>>(x: u32) -> T { T::from(x.wrapping_mul(9)) }
fn main() {
    let all: [fn(u32) -> u32; 3] = [rem::<10>, rem::<1000>, low::<u32>];
    let wide: fn(u32) -> u64 = low::<u64>;
    println!("{:?}", std::hint::black_box((all, wide)));
}
END
rustc -O -g generic.rs -o generic
function_file f.s 'mov eax, edi'
first=$(nm generic | grep -om 1 '_.*3rem.*')
exits 0 verify --target generic --function "$first" --rewrite f.s --assume 'edi < 10' --out rems
for name in "${first%???}00E" gone; do
  objcopy --redefine-sym "$first=$name" generic renamed
  exits 1 replace --target renamed --proof rems --dry-run
done
if command -v ld.gold >/dev/null; then
  rustc -O -g generic.rs -C link-arg=-fuse-ld=gold -C link-arg=-Wl,--icf=all -o folded
  for name in $(nm folded | grep -o '_.*generic3low.*'); do
    exits 0 show --target folded --function "$name"
    lacks 'outputs: eax \(from DWARF'
  done
fi
