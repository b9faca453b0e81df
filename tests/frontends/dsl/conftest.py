from python_tools import empty_caches, use  # noqa: F401

use("dsl")
