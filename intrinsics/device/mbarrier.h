#include "intrinsics/device/composite.h"

TENON_COMPOSITE void tenon_mbarrier_wait_parity(tenon_shared_t mbarrier, uint32_t parity) {
  if (TENON_SM >= 90) {
    tenon_mbarrier_try_wait_parity_loop(mbarrier, parity);
  } else {
    tenon_mbarrier_test_wait_parity_loop(mbarrier, parity);
  }
}

TENON_COMPOSITE void tenon_mbarrier_wait_parity_cluster(tenon_shared_t mbarrier, uint32_t parity) {
  tenon_mbarrier_try_wait_parity_cluster_loop(mbarrier, parity);
}
