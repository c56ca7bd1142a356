from faults.studies import site, undisturbed

__all__ = ["site", "undisturbed"]
