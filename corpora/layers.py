"""Model-written specifications of the operations of neural networks, in plain numpy."""

# ruff: noqa: F821
# mypy: ignore-errors
import numpy as np


def mla_decode(
    query: "f32[16, 512]",
    rope_query: "f32[16, 64]",
    latent: "f32[tokens, 512]",
    rope_keys: "f32[tokens, 64]",
    scale: "f32",
) -> "f32[16, 512]":
    scores = (query @ latent.T + rope_query @ rope_keys.T) * scale
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights / weights.sum(axis=-1, keepdims=True)) @ latent


def grouped_attention(
    query: "f32[8, 4, 128]", keys: "f32[8, tokens, 128]", values: "f32[8, tokens, 128]"
) -> "f32[8, 4, 128]":
    scores = np.einsum("ghd,gtd->ght", query, keys) * 0.08838834764831845
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.einsum("ght,gtd->ghd", weights, values) / weights.sum(axis=-1, keepdims=True)


def softmax(x: "f32[16, n]") -> "f32[16, n]":
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def rms_norm(x: "f32[16, 4096]", gain: "f32[4096]") -> "f32[16, 4096]":
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6) * gain


def swiglu(gate: "f32[16, n]", up: "f32[16, n]") -> "f32[16, n]":
    return gate / (1 + np.exp(-gate)) * up


def matmul(a: "f32[96, k]", b: "f32[k, 96]") -> "f32[96, 96]":
    return a @ b


def quantised_matvec(
    weights: "i8[rows, 32, 32]",
    weight_scales: "f32[rows, 32]",
    x: "i8[32, 32]",
    x_scales: "f32[32]",
) -> "f32[rows]":
    blocks = (weights.astype(np.int32) * x.astype(np.int32)).sum(axis=-1)
    return (blocks.astype(np.float32) * weight_scales * x_scales).sum(axis=-1)
