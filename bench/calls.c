// Times calls of `kernel`, and prints the nanoseconds of one. It shares nothing with supo's timer.
// The kernel takes (out, in), or with -DHAS_LENGTH a length and then one or two arrays.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kBytes = 1 << 16, kLength = 4096, kRounds = 100 };

static _Alignas(64) uint8_t first[kBytes], second[kBytes];

#ifdef HAS_LENGTH
enum { kCalls = 32 };
void kernel(size_t length, void* a, void* b);
static void call(unsigned number) {
  (void)number;
  kernel(kLength, first, second + 1024);
}
#else
enum { kCalls = 8192 };
void kernel(void* out, const void* in);
// Each call has other data, so that no branch is learnt.
static void call(unsigned number) { kernel(first, second + (size_t)(number * number * 2654435761U >> 23) * 32); }
#endif

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void) {
  double least = 1e18;
  uint64_t state = 1;
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < kBytes; ++i) {
      state = state * 6364136223846793005U + 1;
      second[i] = (uint8_t)(state >> 56);
    }
    // Equal arrays, so that a comparison runs to the end.
    memcpy(first, second + 1024, kBytes - 1024);
    const double start = now();
    for (unsigned i = 0; i < kCalls; ++i) call(i);
    const double time = (now() - start) / kCalls;
    if (time < least) least = time;
  }
  printf("%f\n", least);
  return 0;
}
