"""Programs for `python -c` that read, verify and print IR, for wheels that have no opt tool."""

# Some IREE wheels have no iree-opt, but its entry point is in their library.
IREE_OPT = """\
import ctypes, glob, importlib.util, sys
root = importlib.util.find_spec("iree.compiler").submodule_search_locations[0]
library = ctypes.CDLL(glob.glob(root + "/_mlir_libs/libIREECompiler.so*")[0])
words = [word.encode() for word in ["iree-opt", *sys.argv[1:]]]
sys.exit(library.ireeOptRunMain(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))"""

# Triton's wheel has no triton-opt, and its bindings no switch for generic form. But a module that does not verify
# prints in it, and an attribute without a dialect's prefix is enough for that.
TRITON_OPT = """\
import re, sys
from triton._C import libtriton
ir, common = libtriton.ir, libtriton.passes.common
file, *flags, output = sys.argv[1:]
context = ir.context()
ir.load_dialects(context)
for backend in ("nvidia", "amd"):
    if hasattr(libtriton, backend):
        getattr(libtriton, backend).load_dialects(context)
module = ir.parse_mlir_module(file, context)
passes = {"--canonicalize": common.add_canonicalizer, "--cse": common.add_cse, "--symbol-dce": common.add_symbol_dce}
for flag in filter(passes.get, flags):
    manager = ir.pass_manager(context)
    passes[flag](manager)
    manager.run(module, *([flag] if "arg1" in manager.run.__doc__ else []))
if "--mlir-print-op-generic" in flags:
    module.set_attr("zzz", ir.builder(context).get_bool_attr(True))
text = module.str() if "--mlir-print-debuginfo" in flags or not hasattr(module, "str_nodebug") else module.str_nodebug()
with open(output, "w") as stream:
    stream.write(re.sub(r" \\{zzz = true\\}|, zzz = true", "", text))"""
