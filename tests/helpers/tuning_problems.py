import numpy as np

import metasearch as ms


def rugged(seed=0, width=24, log=None):
    couplings = np.random.default_rng(seed).normal(size=(width, width))

    def energy(mask):
        if log is not None:
            log.append(1)
        return mask @ couplings @ mask

    return ms.Function(energy, width)
