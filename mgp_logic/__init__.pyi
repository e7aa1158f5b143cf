from .errors import InputError as InputError
from .terms.term import Term as Term
