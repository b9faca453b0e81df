title: One-way and restricted fences
summary: Fences that order less than the [full ones](fence.md), and so cost less.
library: sync
functions:
  - name: fence_${order}_${scope}
    axes:
      order:
        - {name: acquire, what: an earlier relaxed load or wait acquire}
        - {name: release, what: a later relaxed store or arrival release}
      scope: fence::scopes
    ptx: fence.${order}.${scope};
    effects: [memory]
    targets: all
    ptx_version: 8.6
    contract: Makes ${order.what}, over the ${scope.reach}.

  - name: fence${_proxy}_${order}_sync_restrict
    axes:
      proxy:
        - ""
        - {name: proxy_async, ptx: ".proxy.async::generic", what: ", between ordinary accesses and asynchronous ones"}
      order:
        - {name: acquire, space: cluster, what: "Acquires, from the cluster, writes to its shared memory alone"}
        - {name: release, space: cta, what: "Releases, to the cluster, accesses to this block's shared memory alone"}
    ptx: fence${proxy.ptx}.${order}.sync_restrict::shared::${order.space}.cluster;
    effects: [memory]
    targets: clusters
    ptx_version: 8.6
    contract: ${order.what}${proxy.what}. A relaxed cluster barrier or mbarrier goes between the release and the acquire.

  - name: fence_proxy_alias
    ptx: fence.proxy.alias;
    effects: [memory]
    targets: all
    ptx_version: 7.5
    contract: Orders this thread's accesses to one location through two virtual addresses, such as a multimem one and a plain one.
