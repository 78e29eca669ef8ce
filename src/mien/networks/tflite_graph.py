"""Make new .tflite files from a published one: a part of its graph, or one with other constants."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from mien.files import replacing
from mien.kernel_cache import cache_folder

_FILE_IDENTIFIER = b"TFL3"


class Graph:
    """The operators of a .tflite file. Tensors are named by their numbers in that file."""

    def __init__(self, content: bytes) -> None:
        self._content, self._digest = content, hashlib.sha256(content)

    def options(self, tensor: int) -> dict:
        """The options of the custom operator that makes `tensor`."""
        graph = schema.Model.GetRootAs(self._content).Subgraphs(0)
        operators = map(graph.Operators, range(graph.OperatorsLength()))
        maker = next(operator for operator in operators if operator.Outputs(0) == tensor)
        return flexbuffers.Loads(maker.CustomOptionsAsNumpy().tobytes())

    def cut(self, inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
        """A .tflite file with just the operators that lead from `inputs` to `outputs`.

        It is kept beside the compiled kernels, since cutting adds a tenth of a second to a run.
        """
        key = self._digest.copy()
        key.update(repr([[*inputs], [*outputs]]).encode())
        path = cache_folder() / f"graph-{key.hexdigest()[:32]}.tflite"
        with suppress(OSError):
            return path.read_bytes()
        content = self._cut(inputs, outputs)
        with suppress(OSError), replacing(path) as draft:
            draft.write_bytes(content)
        return content

    @cached_property
    def _model(self) -> Any:
        """A `ModelT`. The schema calls each of its fields optional, but a network has them all."""
        return schema.ModelT.InitFromPackedBuf(self._content, 0)

    def _cut(self, inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
        whole = self._model.subgraphs[0]
        maker = {int(n): place for place, one in enumerate(whole.operators) for n in one.outputs}
        needed: set[int] = set()
        wanted = list(outputs)
        while wanted:
            tensor = wanted.pop()
            number = maker.get(tensor)
            if number is not None and number not in needed and tensor not in inputs:
                needed.add(number)
                wanted += whole.operators[number].inputs.tolist()
        operators = [copy.copy(whole.operators[number]) for number in sorted(needed)]

        # Only what they use is kept, under new numbers. Tensor -1 and buffer 0 stand for none.
        used = sorted({int(n) for one in operators for n in (*one.inputs, *one.outputs)} - {-1})
        renumbered = {old: new for new, old in enumerate(used)} | {-1: -1}
        for operator in operators:
            operator.inputs = [renumbered[n] for n in operator.inputs]
            operator.outputs = [renumbered[n] for n in operator.outputs]
        model, graph = schema.ModelT(), schema.SubGraphT()
        model.version, model.operatorCodes = self._model.version, self._model.operatorCodes
        model.subgraphs, model.buffers = [graph], [schema.BufferT()]
        graph.operators = operators
        graph.inputs, graph.outputs = ([renumbered[n] for n in ends] for ends in (inputs, outputs))
        graph.tensors = [copy.copy(whole.tensors[n]) for n in used]
        for kept in graph.tensors:
            buffer, kept.buffer = self._model.buffers[kept.buffer], 0
            if buffer.data is not None:
                kept.buffer = len(model.buffers)
                model.buffers.append(buffer)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), _FILE_IDENTIFIER)
        return bytes(builder.Output())


def with_constants(content: bytes, constants: Mapping[int, Sequence[int]]) -> bytes:
    """A copy of a .tflite file in which these int32 tensors begin with other values."""
    changed = bytearray(content)
    model = schema.Model.GetRootAs(changed)
    for number, values in constants.items():
        buffer = model.Buffers(model.Subgraphs(0).Tensors(number).Buffer())
        buffer.DataAsNumpy().view(np.int32)[: len(values)] = values
    return bytes(changed)
