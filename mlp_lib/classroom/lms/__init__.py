"""Each learning management system (LMS), behind the one interface in base.py.

No code outside this package asks which system it is dealing with.
"""
