#include "tenon/kernel.h"

TENON_KERNEL void empty() {}
