"""Units for the Feynman equations, which the file lacks. They are model-labelled, from the meanings of the names."""

from mgp_logic.domains.regression.formulas import inputs_of

_BY_UNIT = {
    "1": "theta theta1 theta2 n gamma alpha g_ chi sigma Z_1 Z_2 delta",
    "m": "r r1 r2 d d1 d2 x x1 x2 y y1 y2 z z1 z2 lambd",
    "kg": "m m1 m2 m_0",
    "s": "t",
    "m/s": "u v w c",
    "1/s": "omega omega_0 H_G",
    "C": "q q1 q2",
    "K": "T",
    "J": "E_n U",
    "J/K": "kb",
    "J s": "h hbar Jz",
    "F/m": "epsilon",
    "V/m": "Ef",
    "V": "Volt",
    "T": "B Bx By Bz",
    "J/T": "mom",
    "m^3/(kg s^2)": "G",
    "m/s^2": "g",
    "Pa": "pr Y",
    "m^3": "V",
    "m^2": "A",
    "kg/m^3": "rho",
    "1/m^3": "n_0 n_rho",
    "C/m^3": "rho_c_0",
    "C m": "p_d",
    "F": "C",
    "W": "Pwr",
    "W/m^2": "I_0",
    "s/kg": "mu_drift",
    "1/m": "k",
    "1/m^2": "k_f",
    "kg m/s": "p",
}
_USUAL = {name: unit for unit, names in _BY_UNIT.items() for name in names.split()}
# The unit of each equation's value, and then those of its inputs that differ from the usual ones.
_EQUATIONS = """
I.6.2a 1; I.6.2b 1; I.9.18 N; I.11.19 m^2 x3=m y3=m; I.12.2 N; I.12.5 N; I.13.4 J; I.14.3 J; I.15.3x m; I.15.1 kg*m/s;
I.18.4 m; I.18.14 J*s; I.25.13 V; I.27.6 m; I.29.16 m; I.30.5 1; I.32.17 W; I.34.1 1/s; I.34.27 J; I.38.12 m; I.39.11 J;
I.40.1 1/m^3; I.43.16 m/s; I.43.43 W/(m*K); I.47.23 m/s; I.50.26 m; II.3.24 W/m^2; II.6.11 V; II.6.15b V/m;
II.8.31 J/m^3; II.11.3 m; II.11.20 C/m^2; II.11.28 1 n=1/m^3 alpha=m^3; II.13.23 C/m^3; II.15.4 J; II.21.32 V;
II.27.16 W/m^2; II.34.2a A; II.34.11 1/s; II.34.29b J; II.35.21 A/m; II.37.1 J; II.38.14 Pa; III.4.33 J; III.8.54 1;
III.10.19 J; III.13.18 m/s; III.15.12 J; III.15.27 1/m; III.19.51 J; test_1 m^2; test_3 m; test_5 s; test_7 1/s;
test_9 W; test_11 W/m^2; test_13 V; test_15 1/s; test_17 J; test_19 Pa
"""
_OWN = {name: rest for name, *rest in map(str.split, _EQUATIONS.split(";"))}


def units_of(equation):
    value, *others = _OWN[equation.name]
    units = _USUAL | dict(each.split("=") for each in others)
    return {name: units[name] for name in inputs_of(equation.term) if name != "pi"} | {"target": value}
