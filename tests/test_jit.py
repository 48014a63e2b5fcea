from regrain.jit import compile_kernel


def test_a_kernel_compiles_where_numba_can_keep_no_cache(tmp_path):
    """Numba refuses a function without a source file as it does one in a read-only install."""
    namespace = {"__name__": "uncached"}
    exec(compile("def double(n): return 2 * n", tmp_path / "gone.py", "exec"), namespace)
    assert compile_kernel(namespace["double"])(21) == 42
