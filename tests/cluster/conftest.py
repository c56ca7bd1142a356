from cluster.postgres import postgres, url
from faults.studies import site, undisturbed

__all__ = ["postgres", "site", "undisturbed", "url"]
