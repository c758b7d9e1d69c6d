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
