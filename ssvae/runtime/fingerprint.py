"""FarmHash's Fingerprint64, by which TensorFlow puts a rare word or a word's piece in a bucket.

Its bindings need a compiler on some platforms, and only its cases for short strings are needed.
"""

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MASK = 2**64 - 1


def fingerprint(data: bytes) -> int:
    """For 1 to 32 bytes."""
    size = len(data)
    factor = _K2 + 2 * size
    if size < 4:
        mixed = ((data[0] + (data[size >> 1] << 8)) * _K2 ^ (size + (data[-1] << 2)) * _K0) & _MASK
        return (mixed ^ mixed >> 47) * _K2 & _MASK
    if size < 8:
        return _mix(size + (_number(data[:4]) << 3), _number(data[-4:]), factor)
    first, last = _number(data[:8]), _number(data[-8:])
    if size <= 16:
        first += _K2
        return _mix(_turn(last, 37) * factor + first, (_turn(first, 25) + last) * factor, factor)
    first, second, last = first * _K1, _number(data[8:16]), last * factor
    left = _turn(first + second, 43) + _turn(last, 30) + _number(data[-16:-8]) * _K2
    return _mix(left, first + _turn(second + _K2, 18) + last, factor)


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _turn(value: int, places: int) -> int:
    value &= _MASK
    return (value >> places | value << 64 - places) & _MASK


def _mix(left: int, right: int, factor: int) -> int:
    mixed = (left ^ right) * factor & _MASK
    mixed = (right ^ mixed ^ mixed >> 47) * factor & _MASK
    return (mixed ^ mixed >> 47) * factor & _MASK
