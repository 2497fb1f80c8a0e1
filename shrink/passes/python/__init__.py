"""The Python passes, in the order of their phases."""

from shrink.core.edits import Pass, PassSet
from shrink.passes.python import chains
from shrink.passes.python.general import (
    arguments,
    classes,
    inlining,
    loops,
    numbers,
    recorded_values,
    slots,
    statements,
    values,
)
from shrink.passes.python.torch import isolation, operators, spelling, tensors, transforms
from shrink.passes.python.triton import kernels
from shrink.passes.python.view import PythonView

PYTHON = chains.ChainedPassSet(
    PythonView,
    [
        Pass(isolation.isolate_compiled_calls, phase=-1, share=0),
        Pass(values.pick_results, phase=0, share=0),
        Pass(numbers.use_one_size, phase=0, share=0),
        Pass(statements.delete_unrelated_code, phase=0, share=0.5),
        Pass(chains.clean_up, phase=0),
        Pass(statements.remove_dead_code, phase=0, share=1),
        Pass(inlining.inline_constants, phase=0, share=1),
        Pass(recorded_values.use_recorded_constants, phase=0, share=1),
        Pass(classes.drop_fields, phase=0, share=1),
        Pass(statements.split_assignments, phase=0, share=1),
        Pass(spelling.pass_by_position, phase=0, share=1),
        Pass(spelling.use_neutral_inputs, phase=0, share=0),
        Pass(statements.delete_statements, phase=1, share=0.3),
        Pass(kernels.run_one_program, phase=1, share=0),
        Pass(kernels.store_instead_of_loading, phase=1, share=0),
        Pass(kernels.cut_kernels, phase=1, share=0),
        Pass(kernels.store_earlier_values, phase=1, share=0),
        Pass(kernels.drop_offsets, phase=1, share=0),
        Pass(recorded_values.use_fresh_inputs, phase=1, share=0.3),
        Pass(statements.unwrap_blocks, phase=2, share=0.3),
        Pass(loops.simplify_loops, phase=2, share=0.5),
        Pass(arguments.drop_arguments, phase=2, share=0.5),
        Pass(slots.drop_results, phase=2, share=0),
        Pass(slots.unwrap_containers, phase=2, share=1),
        Pass(transforms.call_directly, phase=2, share=0),
        Pass(values.bypass_operations, phase=2, share=0.05),
        Pass(inlining.inline_functions, phase=2, share=1),
        Pass(inlining.inline_arguments, phase=2, share=1),
        Pass(kernels.combine_one_item, phase=2, share=0),
        Pass(kernels.store_sums, phase=2, share=0),
        Pass(chains.flatten, phase=3),
        Pass(statements.simplify_statements, phase=3, share=0.5),
        Pass(arguments.drop_items, phase=3, share=0.3),
        Pass(slots.merge_slots, phase=3, share=0),
        Pass(loops.compile_dynamically, phase=3, share=0),
        Pass(values.use_constants, phase=3, share=0),
        Pass(values.use_earlier_values, phase=3, share=0),
        Pass(statements.fill_lists, phase=3, share=1),
        Pass(statements.fill_tables, phase=3, share=1),
        Pass(statements.delete_text_lines, phase=3, share=0.3),
        Pass(spelling.use_plain_inputs, phase=3, share=1),
        Pass(classes.dissolve_classes, phase=3, share=0),
        Pass(numbers.shrink_sizes, phase=4, share=0),
        Pass(arguments.drop_axes, phase=4, share=0),
        Pass(kernels.load_as_converted, phase=4, share=0),
        Pass(values.repeat_operands, phase=4, share=0),
        Pass(tensors.reuse_tensors, phase=4, share=0.5),
        Pass(recorded_values.pass_recorded_values, phase=4, share=0),
        Pass(chains.polish, phase=5),
        Pass(inlining.inline_variables, phase=5, share=1),
        Pass(spelling.shorten_spelling, phase=5, share=1),
        Pass(transforms.compile_directly, phase=6, share=1),
        Pass(arguments.shorten_signatures, phase=6, share=1),
        Pass(spelling.shorten_names, phase=6, share=1),
        Pass(spelling.share_repeats, phase=6, share=0),
        Pass(numbers.shrink_single_numbers, phase=6, share=0),
        Pass(operators.use_plain_operators, phase=6, share=0),
        Pass(chains.take_detours, phase=7, share=0),
    ],
    PythonView.candidates,
)

IN_STEP = PassSet(PythonView, [Pass(values.cut_in_step, share=0)], PythonView.candidates)
INPUTS = PYTHON.selected(("use-neutral-inputs", "use-plain-inputs", "shrink-sizes", "shrink-single-numbers"), ())
"""These change the values that a check compares, and leave the code alone."""
