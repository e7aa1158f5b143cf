"""Laws of physics, chemistry, biology and economics, in their everyday units.

Each field's laws go in turn to the tuned and the untouched half. That split was fixed before any tuning.
"""

import inspect
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, log, log10, pi, sin, sqrt

ROWS, TEST_ROWS = 200, 1000
C, G, H, K_B, Q_E, R = 299792458.0, 6.674e-11, 6.62607e-34, 1.380649e-23, 1.602177e-19, 8.314

# A law's parameters are its inputs, and their defaults are the ranges of the data.
# fmt: off
PHYSICS = {
    "gravitation": lambda m=(1e22, 2e23), M=(1e24, 9e24), r=(1e8, 8e8): G * m * M / r**2,
    "Kepler": lambda a=(5e10, 8e11), M=(1e30, 6e30): 2 * pi * sqrt(a**3 / (G * M)),
    "cooling": lambda t=(0, 3600), T0=(60, 95), Ta=(5, 25): Ta + (T0 - Ta) * exp(-t / 1200),
    "capacitor": lambda V=(3, 24), t=(0.01, 1), Rs=(1e3, 1e4), Cf=(2e-5, 2e-4): V * (1 - exp(-t / (Rs * Cf))),
    "relativistic mass": lambda m=(1e-27, 9e-27), v=(2e7, 1.9e8): m / sqrt(1 - v**2 / C**2),
    "added speeds": lambda u=(1e7, 1.9e8), v=(1e7, 1.9e8): (u + v) / (1 + u * v / C**2),
    "Planck": lambda f=(1e13, 4e14), T=(2000, 6000): 2 * H * f**3 / C**2 / (exp(H * f / (K_B * T)) - 1),
    "diode": lambda V=(0.01, 0.12), T=(260, 360), Is=(1e-9, 9e-9): Is * (exp(Q_E * V / (K_B * T)) - 1),
    "thin lens": lambda u=(0.2, 2), v=(0.05, 0.6): 1 / (1 / u + 1 / v),
    "Doppler": lambda f=(200, 2000), vo=(1, 60), vs=(1, 120): f * (343 + vo) / (343 - vs),
    "projectile": lambda v=(5, 60), angle=(10, 80): v**2 * sin(2 * angle * pi / 180) / 9.81,
    "free fall": lambda h=(50, 300), v=(1, 30), t=(0.2, 5): h + v * t - 4.905 * t**2,
    "damped swing": lambda t=(0, 12): 0.3 * exp(-t / 5) * cos(2.4 * t),
    "alternating current": lambda V=(100, 340), t=(0, 0.06): V * sin(100 * pi * t + 0.6),
    "distance": lambda x1=(0, 500), x2=(0, 500), y1=(0, 300), y2=(0, 300): sqrt((x2 - x1) ** 2 + (y2 - y1) ** 2),
    "law of cosines": lambda a=(2, 30), b=(2, 30), angle=(0.3, 2.8): sqrt(a**2 + b**2 - 2 * a * b * cos(angle)),
    "impedance": lambda Rs=(20, 300), f=(50, 1000), L=(0.01, 0.1): sqrt(Rs**2 + (2 * pi * f * L) ** 2),
    "low-pass filter": lambda f=(50, 5e3), Rs=(1e3, 1e4), Cf=(1e-8, 1e-7): 1 / sqrt(1 + (2 * pi * f * Rs * Cf) ** 2),
    "radiated heat": lambda A=(0.5, 4), T=(400, 900), Ta=(250, 400): 5.67e-8 * A * (T**4 - Ta**4),
    "Bernoulli": lambda p=(1e5, 3e5), v=(1, 15), h=(0, 20): p + 500 * v**2 + 9810 * h,
    "barometric": lambda h=(0, 9000), T=(230, 310): 101325 * exp(-0.029 * 9.81 * h / (R * T)),
    "rocket": lambda ve=(2000, 4500), fuel=(1e4, 4e5), dry=(5e3, 4e4): ve * log((fuel + dry) / dry),
    "ring's field": lambda i=(1, 20), a=(0.05, 0.3), z=(0.01, 0.4): 2e-7 * pi * i * a**2 / (a**2 + z**2) ** 1.5,
    "Compton": lambda E=(50, 1500), angle=(0.2, 3): E / (1 + E / 511 * (1 - cos(angle))),
    "resonance": lambda F=(1, 10), w=(20, 90): F / sqrt((2500 - w**2) ** 2 + 144 * w**2),
    "Maxwell speeds": lambda v=(50, 1200), T=(200, 600): 1.56e-4 * v**2 / T**1.5 * exp(-1.684e-3 * v**2 / T),
    "pipe flow": lambda p=(1e3, 5e4), r=(1e-3, 5e-3), mu=(1e-3, 9e-3), L=(0.5, 5): pi * p * r**4 / (8 * mu * L),
    "heat transfer": lambda Re=(1e4, 2e5), Pr=(0.7, 60): 0.023 * Re**0.8 * Pr**0.4,
}
CHEMISTRY = {
    "Arrhenius": lambda E=(4e4, 6e4), T=(500, 900): 2e9 * exp(-E / (R * T)),
    "Eyring": lambda T=(280, 400): K_B * T / H * exp(-3e4 / (R * T)),
    "van der Waals": lambda T=(320, 600), V=(2e-4, 2e-3): R * T / (V - 4.27e-5) - 0.364 / V**2,
    "ideal gas": lambda n=(0.1, 5), celsius=(-20, 300), V=(1e-3, 2e-2): n * R * (celsius + 273.15) / V,
    "Nernst": lambda T=(273, 373), ox=(1e-3, 0.5), red=(1e-3, 0.5): 0.77 - 8.617e-5 * T * log(red / ox),
    "buffer": lambda pKa=(3, 9), base=(0.01, 0.5), acid=(0.01, 0.5): pKa + log10(base / acid),
    "Antoine": lambda celsius=(1, 100): 10 ** (8.07131 - 1730.63 / (233.426 + celsius)),
    "Clausius-Clapeyron": lambda p=(2e4, 1e5), T=(300, 400), T0=(330, 380): p * exp(-4890 * (1 / T - 1 / T0)),
    "Langmuir": lambda q=(20, 200), K=(0.01, 0.2), c=(1, 150): q * K * c / (1 + K * c),
    "second order": lambda c=(0.05, 2), k=(1e-3, 2e-2), t=(0, 600): c / (1 + k * c * t),
    "Lennard-Jones": lambda r=(3.3e-10, 7e-10): 6.6e-21 * ((3.4e-10 / r) ** 12 - (3.4e-10 / r) ** 6),
    "Morse": lambda r=(50, 250): 436 * (1 - exp(-0.0194 * (r - 74))) ** 2,
    "Debye-Hueckel": lambda z=(1, 3), i=(1e-3, 0.5): -0.509 * z**2 * sqrt(i) / (1 + 1.3 * sqrt(i)),
    "Bragg": lambda d=(1e-10, 6e-10), angle=(5, 70), n=(1, 4): 2 * d * sin(angle * pi / 180) / n,
    "two steps": lambda c=(0.1, 2), t=(0, 900): 1.5 * c * (exp(-0.002 * t) - exp(-0.006 * t)),
    "mixing": lambda m1=(0.1, 5), T1=(5, 40), m2=(0.1, 5), T2=(50, 95): (m1 * T1 + m2 * T2) / (m1 + m2),
}
BIOLOGY = {
    "Michaelis-Menten": lambda V=(10, 200), S=(1e-5, 2e-3), K=(5e-5, 5e-4): V * S / (K + S),
    "inhibition": lambda S=(1, 400), i=(0, 50): 120 * S / (35 * (1 + i / 8) + S),
    "Hill": lambda p=(2, 100): 100 * p**2.8 / (26**2.8 + p**2.8),
    "Haldane": lambda S=(1, 900): 0.6 * S / (40 + S + S**2 / 300),
    "logistic growth": lambda K=(500, 5000), t=(0, 60): K / (1 + 49 * exp(-0.15 * t)),
    "Gompertz": lambda t=(0, 120): 2400 * exp(-5 * exp(-0.04 * t)),
    "Kleiber": lambda m=(0.02, 600): 70 * m**0.75,
    "body surface": lambda kg=(20, 130), cm=(110, 200): 0.007184 * kg**0.425 * cm**0.725,
    "von Bertalanffy": lambda L=(40, 120), age=(0.5, 15): L * (1 - exp(-0.25 * (age + 0.8))),
    "Ricker": lambda N=(50, 4000), r=(0.3, 2): N * exp(r * (1 - N / 2000)),
    "drug level": lambda dose=(100, 900), V=(20, 80), CL=(2, 12), t=(0, 24): dose / V * exp(-CL * t / V),
    "predation": lambda a=(0.01, 0.2), N=(5, 400), h=(0.05, 0.5), P=(1, 20): a * N * P / (1 + a * h * N),
    "thermal niche": lambda T=(5, 40), best=(18, 28): 3.2 * exp(-((T - best) ** 2) / 72),
    "Q10": lambda rate=(0.5, 9), T=(0, 40): rate * 2.3 ** ((T - 20) / 10),
}
ECONOMICS = {
    "Cobb-Douglas": lambda A=(0.8, 2), K=(1e5, 5e6), L=(20, 900): A * K**0.33 * L**0.67,
    "constant elasticity": lambda K=(10, 500), L=(10, 500): 1.4 * (0.4 * sqrt(K) + 0.6 * sqrt(L)) ** 2,
    "compound interest": lambda P=(1e3, 5e4), r=(0.01, 0.12), years=(1, 30): P * (1 + r) ** years,
    "present value": lambda F=(1e3, 1e5), percent=(1, 10), years=(1, 30): F * exp(-percent * years / 100),
    "mortgage": lambda P=(5e4, 6e5), r=(0.01, 0.1): P * r / (1 - (1 + r) ** -25),
    "Gordon growth": lambda D=(0.5, 6), r=(0.09, 0.14), g=(0, 0.04): D * (1 + g) / (r - g),
    "order quantity": lambda D=(1e3, 9e4), S=(20, 400), h=(0.5, 12): sqrt(2 * D * S / h),
    "stock cost": lambda D=(1e3, 9e4), S=(20, 400), Q=(200, 4e3), h=(0.5, 12): D * S / Q + h * Q / 2,
    "break-even": lambda F=(1e4, 2e5), price=(60, 100), cost=(5, 25): F / (price - cost),
    "market price": lambda rf=(0.005, 0.05), beta=(0.3, 2), rm=(0.04, 0.14): rf + beta * (rm - rf),
    "logit share": lambda p=(5, 40), rival=(5, 40): 1 / (1 + exp(0.15 * (p - rival) - 0.4)),
    "portfolio risk": lambda w=(0.05, 0.95), a=(0.05, 0.3), b=(0.05, 0.3): sqrt((w * a) ** 2 + ((1 - w) * b) ** 2),
    "Solow": lambda s=(0.1, 0.4), n=(0.002, 0.03), d=(0.03, 0.1): (s / (n + d)) ** 1.5,
    "wage curve": lambda school=(6, 20), years=(0, 40): 900 * exp(0.08 * school + 0.04 * years - 0.0007 * years**2),
}
# fmt: on
LAWS = PHYSICS | CHEMISTRY | BIOLOGY | ECONOMICS
HALVES = {"tuned": list(LAWS)[::2], "untouched": list(LAWS)[1::2]}


class Case(NamedTuple):
    """Rows to fit, and rows from wider ranges with the law's exact values."""

    names: list
    rows: np.ndarray
    values: np.ndarray
    far_rows: np.ndarray
    far_values: np.ndarray

    def far_error(self, predict):
        """The root mean square error beyond the data, over the spread there."""
        try:
            with np.errstate(all="ignore"):
                return np.std(self.far_values) ** -1 * np.sqrt(
                    np.mean((predict(self.far_rows) - self.far_values) ** 2)
                )
        except ValueError:
            return np.inf


def case(law, seed, noise=0.0, rescaled=False):
    """The noise is a share of the values' spread. `rescaled` puts each column into a random unit."""
    ranges = {name: each.default for name, each in inspect.signature(law).parameters.items()}
    low, high = np.array(list(ranges.values()), float).T
    generator = np.random.default_rng(seed)
    rows = generator.uniform(low, high, (ROWS, len(ranges)))
    # Each range grows by half of its width at both ends, but stays above two thirds of its start.
    far = generator.uniform(
        np.maximum(1.5 * low - high / 2, low / 1.5), 1.5 * high - low / 2, (TEST_ROWS, len(low))
    )
    values, far_values = law(*rows.T), law(*far.T)
    values = values + generator.normal(0, noise * values.std(), ROWS)
    *units, unit = 10 ** generator.uniform(-6, 6, len(low) + 1) if rescaled else np.ones(len(low) + 1)
    return Case(list(ranges), rows * units, values * unit, far * units, far_values * unit)
