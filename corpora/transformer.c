// The inference loop of a small transformer, in plain C and in the manner of llama2.c. It is
// model-written. The weights are pseudo-random, and it prints the tokens that it picks.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int dim, hidden, layers, heads, vocabulary, positions;
  float *embedding, *attention_gain, *ffn_gain, *final_gain;
  float *wq, *wk, *wv, *wo, *w1, *w2, *w3;
  float *x, *xb, *xb2, *hb, *hb2, *q, *scores, *logits, *keys, *values;
} Model;

void rmsnorm(float* out, float* x, float* gain, int size) {
  float squares = 0;
  for (int i = 0; i < size; i++) squares += x[i] * x[i];
  float scale = 1 / sqrtf(squares / size + 1e-5f);
  for (int i = 0; i < size; i++) out[i] = gain[i] * (scale * x[i]);
}

void softmax(float* x, int size) {
  float top = x[0], total = 0;
  for (int i = 1; i < size; i++) {
    if (x[i] > top) top = x[i];
  }
  for (int i = 0; i < size; i++) total += x[i] = expf(x[i] - top);
  for (int i = 0; i < size; i++) x[i] /= total;
}

void matmul(float* out, float* x, float* w, int n, int rows) {
  for (int i = 0; i < rows; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) sum += w[i * n + j] * x[j];
    out[i] = sum;
  }
}

static void rotate(float* v, int dim, int head_size, int position) {
  for (int i = 0; i < dim; i += 2) {
    float angle = position / powf(10000, i % head_size / (float)head_size);
    float a = v[i], b = v[i + 1];
    v[i] = a * cosf(angle) - b * sinf(angle);
    v[i + 1] = a * sinf(angle) + b * cosf(angle);
  }
}

float* forward(Model* m, int token, int position) {
  int dim = m->dim, hidden = m->hidden, head_size = dim / m->heads;
  for (int i = 0; i < dim; i++) m->x[i] = m->embedding[token * dim + i];
  for (long layer = 0; layer < m->layers; layer++) {
    float* keys = m->keys + layer * m->positions * dim;
    float* values = m->values + layer * m->positions * dim;
    rmsnorm(m->xb, m->x, m->attention_gain + layer * dim, dim);
    matmul(m->q, m->xb, m->wq + layer * dim * dim, dim, dim);
    matmul(keys + position * dim, m->xb, m->wk + layer * dim * dim, dim, dim);
    matmul(values + position * dim, m->xb, m->wv + layer * dim * dim, dim, dim);
    rotate(m->q, dim, head_size, position);
    rotate(keys + position * dim, dim, head_size, position);
    for (int head = 0; head < m->heads; head++) {
      float* q = m->q + head * head_size;
      for (int t = 0; t <= position; t++) {
        float* k = keys + t * dim + head * head_size;
        float score = 0;
        for (int i = 0; i < head_size; i++) score += q[i] * k[i];
        m->scores[t] = score / sqrtf(head_size);
      }
      softmax(m->scores, position + 1);
      float* mixed = m->xb + head * head_size;
      for (int i = 0; i < head_size; i++) mixed[i] = 0;
      for (int t = 0; t <= position; t++) {
        float *v = values + t * dim + head * head_size, weight = m->scores[t];
        for (int i = 0; i < head_size; i++) mixed[i] += weight * v[i];
      }
    }
    matmul(m->xb2, m->xb, m->wo + layer * dim * dim, dim, dim);
    for (int i = 0; i < dim; i++) m->x[i] += m->xb2[i];
    rmsnorm(m->xb, m->x, m->ffn_gain + layer * dim, dim);
    matmul(m->hb, m->xb, m->w1 + layer * dim * hidden, dim, hidden);
    matmul(m->hb2, m->xb, m->w3 + layer * dim * hidden, dim, hidden);
    for (int i = 0; i < hidden; i++) m->hb[i] = m->hb[i] / (1 + expf(-m->hb[i])) * m->hb2[i];
    matmul(m->xb, m->hb, m->w2 + layer * dim * hidden, hidden, dim);
    for (int i = 0; i < dim; i++) m->x[i] += m->xb[i];
  }
  rmsnorm(m->x, m->x, m->final_gain, dim);
  matmul(m->logits, m->x, m->embedding, dim, m->vocabulary);
  return m->logits;
}

static float* weights(long count, float size) {
  static unsigned state = 1;
  float* all = malloc(count * sizeof *all);
  for (long i = 0; i < count; i++) all[i] = size * ((state = state * 1664525 + 1013904223) / 0x1p31f - 1);
  return all;
}

int main(int argc, char** argv) {
  Model m = {288, 768, 6, 6, 4096, argc > 1 ? atoi(argv[1]) : 128};
  long square = (long)m.layers * m.dim * m.dim, wide = (long)m.layers * m.dim * m.hidden;
  m.embedding = weights((long)m.vocabulary * m.dim, 1);
  float** gains[] = {&m.attention_gain, &m.ffn_gain, &m.final_gain};
  for (int i = 0; i < 3; i++) *gains[i] = weights(m.layers * m.dim, 1);
  float** matrices[] = {&m.wq, &m.wk, &m.wv, &m.wo, &m.w1, &m.w2, &m.w3};
  for (int i = 0; i < 7; i++) *matrices[i] = weights(i < 4 ? square : wide, 0.1f);
  float** buffers[] = {&m.x, &m.xb, &m.xb2, &m.hb, &m.hb2, &m.q, &m.scores, &m.logits};
  for (int i = 0; i < 8; i++) *buffers[i] = calloc(m.vocabulary + m.positions, sizeof(float));
  m.keys = calloc((long)m.layers * m.positions * m.dim, sizeof(float));
  m.values = calloc((long)m.layers * m.positions * m.dim, sizeof(float));
  for (int position = 0, token = 1; position < m.positions; position++) {
    float* logits = forward(&m, token, position);
    for (int i = token = 0; i < m.vocabulary; i++) {
      if (logits[i] > logits[token]) token = i;
    }
    printf("%d\n", token);
  }
}
