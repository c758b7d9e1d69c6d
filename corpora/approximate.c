// -march=x86-64-v3
// Kernels whose last bits may be traded for speed, with --fp ulp:N.

// The Taylor series of e^x, as far as it matters to a float for x from -1 to 1.
float exp_poly(float x) {
  float sum = 1.0f / 3628800;
  sum = sum * x + 1.0f / 362880;
  sum = sum * x + 1.0f / 40320;
  sum = sum * x + 1.0f / 5040;
  sum = sum * x + 1.0f / 720;
  sum = sum * x + 1.0f / 120;
  sum = sum * x + 1.0f / 24;
  sum = sum * x + 1.0f / 6;
  sum = sum * x + 1.0f / 2;
  sum = sum * x + 1;
  return sum * x + 1;
}
