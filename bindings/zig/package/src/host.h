/* What the modules `host` and `simulator` translate. */
#include <tenon/gemm.h>
#include <tenon/launch_control.h>
#include <tenon/link.h>
#include <tenon/sim.h>
