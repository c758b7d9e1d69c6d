// -march=native
// Loops that compilers vectorise badly.
#include <stddef.h>
#include <stdint.h>



// The sums wrap at 32 bits and are reduced once, so this is Adler-32 for up to 5,552 bytes.
uint32_t adler32(size_t n, const uint8_t in[static n]) {
  uint32_t a = 1, b = 0;
  for (size_t i = 0; i < n; i++) a += in[i], b += a;
  return b % 65521 << 16 | a % 65521;
}


static inline void encode_group(uint8_t *restrict out, const uint8_t *restrict in) {
  static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  uint32_t bits = in[0] << 16 | in[1] << 8 | in[2];
  out[0] = alphabet[bits >> 18], out[1] = alphabet[bits >> 12 & 63];
  out[2] = alphabet[bits >> 6 & 63], out[3] = alphabet[bits & 63];
}

// Encodes n groups of three bytes.
void base64_encode(size_t n, uint8_t out[static restrict 4 * n], const uint8_t in[static restrict 3 * n]) {
  for (size_t i = 0; i < n; i++) encode_group(out + 4 * i, in + 3 * i);
}


// Gives n if the arrays are equal.
size_t first_difference(size_t n, const uint8_t a[static n], const uint8_t b[static n]) {
  size_t i = 0;
  while (i < n && a[i] == b[i]) i++;
  return i;
}


void prefix_sum(size_t n, uint32_t out[static restrict n], const uint32_t in[static restrict n]) {
  uint32_t sum = 0;
  for (size_t i = 0; i < n; i++) out[i] = sum += in[i];
}

