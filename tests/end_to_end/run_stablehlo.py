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
TENSOR = r'tensor<([\dx]*)(f|i|ui)(\d+)> \{ebbtide.name = "([^"]+)"\}'
KINDS = {"f": "float", "i": "int", "ui": "uint"}
arguments, results = (re.findall(TENSOR, part) for part in text.split(") -> (", 1))
values = []
for extents, kind, bits, name in arguments:
    shape = [int(extent) for extent in extents.split("x") if extent]
    values.append(
        jax.device_put(np.array(given[name], bool if bits == "1" else KINDS[kind] + bits).reshape(shape))
    )
backend = get_backend("cpu")
found = backend.compile_and_load(text, backend.local_devices()[:1], CompileOptions()).execute(values)
json.dump({name: np.ravel(v).tolist() for (*_, name), v in zip(results, found, strict=True)}, sys.stdout)
