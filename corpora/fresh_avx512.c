// -march=icelake-server
// More kernels in the style of avx512.c, which show whether a gain in the search carries over.
#include <immintrin.h>
#include <stdint.h>

typedef uint8_t u8x64 __attribute__((vector_size(64)));
typedef uint16_t u16x32 __attribute__((vector_size(64)));
typedef uint32_t u32x16 __attribute__((vector_size(64)));

__m512i parity_in_bytes(__m512i v) {
  u8x64 x = (u8x64)v;
  x ^= x >> 4;
  x ^= x >> 2;
  x ^= x >> 1;
  return (__m512i)(x & 1);
}

__m512i distance_in_words(__m512i a, __m512i b) {
  u16x32 x = (u16x32)(a ^ b);
  x -= x >> 1 & 0x5555;
  x = (x & 0x3333) + (x >> 2 & 0x3333);
  x = (x + (x >> 4)) & 0x0f0f;
  return (__m512i)((x + (x >> 8)) & 31);
}

__m512i two_of_three_or(__m512i a, __m512i b, __m512i c, __m512i d, __m512i e) {
  return (((a & b & ~c) | (a & ~b & c) | (~a & b & c)) & ~d) | (d & e);
}

__m512i add_reversed_bytes(__m512i a, __m512i b) {
  u8x64 x = (u8x64)a;
  x = x >> 4 | x << 4;
  x = (x >> 2 & 0x33) | (x & 0x33) << 2;
  x = (x >> 1 & 0x55) | (x & 0x55) << 1;
  return (__m512i)(x + (u8x64)b);
}

uint32_t count_greater_words(const int16_t *values, int16_t bar) {
  uint32_t count = 0;
  for (int i = 0; i < 32; i++) count += values[i] > bar;
  return count;
}

uint32_t count_differing_bytes(const uint8_t *a, const uint8_t *b) {
  uint32_t count = 0;
  for (int i = 0; i < 64; i++) count += a[i] != b[i];
  return count;
}

uint64_t newline_mask(const uint8_t *text) {
  uint64_t mask = 0;
  for (int i = 0; i < 64; i++) mask |= (uint64_t)(text[i] == '\n') << i;
  return mask;
}

void multiply_pairs(uint32_t *restrict out, const int16_t *restrict a, const int16_t *restrict b) {
  for (int i = 0; i < 16; i++)
    out[i] = (uint32_t)(a[2 * i] * b[2 * i]) + (uint32_t)(a[2 * i + 1] * b[2 * i + 1]);
}

void subtract_saturated(int8_t *restrict out, const int8_t *restrict a, const int8_t *restrict b) {
  for (int i = 0; i < 64; i++) {
    int difference = a[i] - b[i];
    out[i] = difference > 127 ? 127 : difference < -128 ? -128 : difference;
  }
}
