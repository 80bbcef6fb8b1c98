"""Recognise an error that another version of NumPy may not raise.

The course pins a NumPy that is close to Colab's, but it runs on any from 1.23. So a student's can
be older or newer than the grader's.
"""

import re

# What `numpy` or its arrays have in some of these versions, and not in all: 1.23, 1.26, 2.1, 2.3,
# 2.4 and 2.6. The installation tests compare this with the versions that they install.
NAMES_THAT_DIFFER = frozenset(
    """
    ALLOW_THREADS AxisError BUFSIZE CLIP ComplexWarning DataSource ERR_CALL ERR_DEFAULT ERR_IGNORE
    ERR_LOG ERR_PRINT ERR_RAISE ERR_WARN FLOATING_POINT_SUPPORT FPE_DIVIDEBYZERO FPE_INVALID
    FPE_OVERFLOW FPE_UNDERFLOW Inf Infinity MAXDIMS MAY_SHARE_BOUNDS MAY_SHARE_EXACT
    ModuleDeprecationWarning NAN NINF NZERO NaN PINF PZERO RAISE RankWarning SHIFT_DIVIDEBYZERO
    SHIFT_INVALID SHIFT_OVERFLOW SHIFT_UNDERFLOW Tester TooHardError UFUNC_BUFSIZE_DEFAULT
    UFUNC_PYVALS_NAME VisibleDeprecationWarning WRAP acos acosh add_docstring add_newdoc
    add_newdoc_ufunc alltrue asfarray asin asinh atan atan2 atanh bitwise_count bitwise_invert
    bitwise_left_shift bitwise_right_shift bool bool8 byte_bounds bytes0 cast cfloat chararray
    clongfloat compare_chararrays compat complex_ concat core cumproduct cumulative_prod
    cumulative_sum deprecate deprecate_with_doc device disp dtypes exceptions f2py
    fastCopyAndTranspose find_common_type float_ format_parser get_array_wrap geterrobj in1d infty
    int0 isdtype issctype issubclass_ issubsctype itemset kernel_version long longcomplex longfloat
    lookfor mT mat math matrix_transpose matrixlib matvec maximum_sctype minmax msort newbyteorder
    numarray obj2sctype object0 oldnumeric os permute_dims pow product recfromcsv recfromtxt round_
    row_stack safe_eval sctype2char sctypes set_numeric_ops set_string_function seterrobj
    show_runtime singlecomplex sometrue source str0 string_ strings sys to_device top_k tostring
    tracemalloc_domain trapezoid trapz typing uint0 ulong unicode_ unique_all unique_counts
    unique_inverse unique_values unstack use_hugepage vecdot vecmat version void0 warnings who
    """.split()  # noqa: SIM905
)
MISSING_NAME = re.compile(r"'numpy(?:\.ndarray)?' (?:object )?has no attribute '(\w+)'")
# What NumPy says of something that it has removed, or that it once let pass with a warning.
NO_LONGER_ALLOWED = re.compile(
    "was removed (in the NumPy|from the ndarray)|was a deprecated alias"
    "|only 0-dimensional arrays can be converted|Unable to avoid copy"
    "|format: a real number is required, not numpy.ndarray|Python integer .* out of bounds"
    "|keyword argument '(newshape|interpolation|fix_imports)'|fromstring|3-dimensional vectors"
)


def depends_on_numpy_version(message: str) -> bool:
    """Whether code that fails with this message may work with another NumPy."""
    missing = MISSING_NAME.search(message)
    if missing and missing[1] in NAMES_THAT_DIFFER:
        return True
    return NO_LONGER_ALLOWED.search(message) is not None
