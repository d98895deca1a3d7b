"""Runs a module under jaxlib: its path is the argument; values by name go in and come out as JSON."""

import json
import re
import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_backend
from jaxlib.xla_client import CompileOptions

jax.config.update("jax_enable_x64", True)
text = Path(sys.argv[1]).read_text()
given = json.load(sys.stdin)
TENSOR = r'tensor<([\dx]*)([fi]\d+)> \{ebbtide.name = "(\w+)"\}'
TYPES = {"f64": np.float64, "f32": np.float32, "i32": np.int32, "i64": np.int64}
arguments, results = (re.findall(TENSOR, part) for part in text.split(") -> (", 1))
values = []
for extents, kind, name in arguments:
    shape = [int(extent) for extent in extents.split("x") if extent]
    values.append(jax.device_put(np.array(given[name], TYPES[kind]).reshape(shape)))
backend = get_backend("cpu")
found = backend.compile_and_load(text, backend.local_devices()[:1], CompileOptions()).execute(values)
json.dump({name: np.ravel(v).tolist() for (_, _, name), v in zip(results, found, strict=True)}, sys.stdout)
