"""Silero's voice activity network (16 kHz), run in NumPy."""

import json
from pathlib import Path

import numpy as np

from mien.kernels import kernel

RATE_HZ = 16_000
STEP = 512
"""Samples for each probability."""
STEP_S = STEP / RATE_HZ
BINS = 129
_CONTEXT, _FOURIER, _HOP = 64, 256, 128
_STRIDES = (1, 2, 2, 1)


class VoiceActivity:
    """Runs over one sound in consecutive blocks, and carries the network's state between them."""

    def __init__(self, weights: Path) -> None:
        self._weights = _read_safetensors(weights)
        self._context = np.zeros(_CONTEXT, np.float32)
        self._state = np.zeros((2, self._weights["lstm_cell.weight_hh"].shape[1]), np.float32)

    def update(self, samples: np.ndarray) -> np.ndarray:
        """The probability of a voice in each `STEP` of float32 `samples`, in whole steps."""
        weights = self._weights
        joined = np.concatenate([self._context, samples])
        self._context = joined[-_CONTEXT:]
        steps = np.pad(_windows(joined, _CONTEXT + STEP, STEP), ((0, 0), (0, _CONTEXT)), "reflect")
        pieces = _windows(steps, _FOURIER, _HOP).reshape(-1, _FOURIER)
        fourier = pieces @ weights["stft_conv.weight"][:, 0].T
        layer = np.sqrt(fourier[:, :BINS] ** 2 + fourier[:, BINS:] ** 2)
        layer = layer.reshape(len(steps), -1, BINS)
        for number, stride in enumerate(_STRIDES, 1):
            name = f"conv{number}"
            layer = _convolve(layer, weights[f"{name}.weight"], weights[f"{name}.bias"], stride)
        gates = layer[:, 0] @ weights["lstm_cell.weight_ih"].T
        gates += weights["lstm_cell.bias_ih"] + weights["lstm_cell.bias_hh"]
        hidden = np.maximum(_lstm(gates, weights["lstm_cell.weight_hh"], self._state), 0)
        logits = hidden @ weights["final_conv.weight"][0, :, 0] + weights["final_conv.bias"]
        return 0.5 + 0.5 * np.tanh(logits / 2)


def _read_safetensors(path: Path) -> dict[str, np.ndarray]:
    """A safetensors file is a length, a JSON index of that length, and the arrays' bytes."""
    content = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    arrays = {}
    for name, entry in json.loads(content[8:start]).items():
        first, stop = (start + offset for offset in entry["data_offsets"])
        arrays[name] = np.frombuffer(content[first:stop], "<f4").reshape(entry["shape"])
    return arrays


def _windows(values: np.ndarray, length: int, hop: int, axis: int = -1) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(values, length, axis)
    return windows[(slice(None),) * (axis % values.ndim) + (slice(None, None, hop),)]


def _convolve(layer: np.ndarray, weight: np.ndarray, bias: np.ndarray, stride: int) -> np.ndarray:
    """A padded convolution of width 3 with ReLU, over (steps, time, channels)."""
    windows = _windows(np.pad(layer, ((0, 0), (1, 1), (0, 0))), 3, stride, axis=1)
    flat = weight.reshape(len(weight), -1)
    outputs = windows.reshape(-1, flat.shape[1]) @ flat.T + bias
    return np.maximum(outputs, 0).reshape(len(layer), -1, len(weight))


@kernel
def _lstm(gates: np.ndarray, recurrent: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Hidden states, from each step's input, forget, cell and output gates. Updates `state`."""
    hidden, cell = state[0], state[1]
    size = len(hidden)
    outputs = np.empty((len(gates), size), np.float32)
    for step in range(len(gates)):
        own = gates[step]
        for row in range(4 * size):
            total = np.float32(0)
            for column in range(size):
                total += recurrent[row, column] * hidden[column]
            own[row] += total
        for unit in range(size):
            enter = 1 / (1 + np.exp(-own[unit]))
            keep = 1 / (1 + np.exp(-own[size + unit]))
            show = 1 / (1 + np.exp(-own[3 * size + unit]))
            cell[unit] = keep * cell[unit] + enter * np.tanh(own[2 * size + unit])
            hidden[unit] = outputs[step, unit] = show * np.tanh(cell[unit])
    return outputs
