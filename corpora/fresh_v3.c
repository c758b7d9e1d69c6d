// -march=x86-64-v3
// More kernels in the style of scalar.c, which show whether a gain in the search carries over.
#include <stdint.h>

static inline uint32_t spread(uint32_t x) {
  x &= 0xffff;
  x = (x | x << 8) & 0x00ff00ff;
  x = (x | x << 4) & 0x0f0f0f0f;
  x = (x | x << 2) & 0x33333333;
  return (x | x << 1) & 0x55555555;
}

static inline uint32_t smear(uint32_t x) {
  x |= x >> 1;
  x |= x >> 2;
  x |= x >> 4;
  x |= x >> 8;
  return x | x >> 16;
}

static inline uint32_t ones(uint32_t x) {
  x = (x & 0x55555555) + (x >> 1 & 0x55555555);
  x = (x & 0x33333333) + (x >> 2 & 0x33333333);
  x = (x + (x >> 4)) & 0x0f0f0f0f;
  x += x >> 8;
  return (x + (x >> 16)) & 63;
}

static inline unsigned __int128 product(uint64_t a, uint64_t b) {
  uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
  uint64_t low = a0 * b0, middle = a1 * b0 + (low >> 32), other = a0 * b1 + (uint32_t)middle;
  uint64_t high = a1 * b1 + (middle >> 32) + (other >> 32);
  return (unsigned __int128)high << 64 | other << 32 | (uint32_t)low;
}

uint32_t morton_code(uint32_t x, uint32_t y) { return spread(x) | spread(y) << 1; }

uint64_t bits_to_bytes(uint32_t bits) {
  uint64_t x = bits & 0xff;
  x = (x | x << 28) & 0x0000000f0000000f;
  x = (x | x << 14) & 0x0003000300030003;
  return (x | x << 7) & 0x0101010101010101;
}

uint32_t bit_length(uint32_t x) { return ones(smear(x)); }

uint32_t highest_bit(uint32_t x) { return smear(x) - (smear(x) >> 1); }

uint32_t ones_surplus(uint32_t a, uint32_t b) { return ones(a & ~b) - ones(b & ~a); }

uint32_t weighted_ones(uint32_t low, uint32_t high, uint32_t mask) {
  return ones(low & mask) + 2 * ones(high & mask);
}

unsigned __int128 multiply_add_wide(uint64_t addend, uint64_t a, uint64_t b) {
  uint64_t low = product(a, b), high = product(a, b) >> 64;
  low += addend;
  high += low < addend;
  return (unsigned __int128)high << 64 | low;
}

// The mixing step of several hash functions.
uint64_t folded_product(uint64_t a, uint64_t b, uint64_t key) {
  unsigned __int128 wide = product(a ^ key, b + key);
  return (uint64_t)wide ^ (uint64_t)(wide >> 64);
}

// Seven bits from each of four bytes, plus a base.
uint32_t varint4(const uint8_t *bytes, uint32_t base) {
  return base + ((bytes[0] & 127u) | (bytes[1] & 127u) << 7 | (bytes[2] & 127u) << 14 |
                 (bytes[3] & 127u) << 21);
}

uint64_t big_endian48(const uint8_t *bytes) {
  uint64_t value = 0;
  for (int i = 0; i < 6; i++) value = value << 8 | bytes[i];
  return value;
}

uint32_t rgb565_to_rgb555(uint32_t a, uint32_t b) {
  uint32_t x = a ^ b;
  return (x >> 1 & 0x7fe0) | (x & 0x1f) | (x >> 2 & 0x3ff00000) | (x >> 1 & 0xf8000);
}

uint32_t count_spaces(const uint8_t *text) {
  uint32_t count = 0;
  for (int i = 0; i < 32; i++) count += text[i] == ' ';
  return count;
}

uint32_t sign_mask(const int32_t *values) {
  uint32_t mask = 0;
  for (int i = 0; i < 8; i++) mask |= (uint32_t)(values[i] < 0) << i;
  return mask;
}

uint32_t equal_mask(const uint8_t *a, const uint8_t *b) {
  uint32_t mask = 0;
  for (int i = 0; i < 16; i++) mask |= (uint32_t)(a[i] == b[i]) << i;
  return mask;
}
