// The layout that the kernel peer_access and its case share.
#pragma once

#include "tenon/types.h"

// Each form of access has one 16-byte cell, and touches this many bytes of it.
constexpr uint32_t kPeerFormBytes[] = {1, 2, 4, 8, 4, 8, 8, 16, 16, 8, 16, 16};
constexpr uint32_t kPeerForms = sizeof(kPeerFormBytes) / sizeof(uint32_t);
constexpr uint32_t kPeerBytes = 16 * kPeerForms;
constexpr uint32_t kFirstAsyncForm = 2;  // st.async has no narrow form

enum class PeerAccess : uint32_t { kLoad, kStore, kStoreAsync, kBulkCopy, kUnfencedBulkCopy };
