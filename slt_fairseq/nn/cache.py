"""The keys and values that an attention has seen, kept from one step to the next."""

from collections.abc import Sequence

from torch import Tensor

_LEAST_ROOM = 96  # entries, which most sentences never outgrow


class Cache:
    """Holds (2, batch, heads, length, head width). Lowering `length` forgets the last entries."""

    def __init__(self) -> None:
        self.length = 0
        self._store: Tensor | None = None

    @classmethod
    def stack(cls, caches: Sequence["Cache"]) -> "Cache":
        """Copy caches of one sequence each into one batch, padded with zeros."""
        stacked = cls()
        longest = max(caches, key=lambda cache: cache.length)
        if longest.length:
            store = longest.pairs.new_zeros(2, len(caches), *longest.pairs.shape[2:])
            for row, cache in enumerate(caches):
                if cache.length:
                    store[:, row, :, : cache.length] = cache.pairs[:, 0]
            stacked.extend(store)
        return stacked

    @property
    def pairs(self) -> Tensor:
        return self.first(self.length)

    def first(self, count: int) -> Tensor:
        assert self._store is not None
        return self._store.narrow(3, 0, count)

    def extend(self, pairs: Tensor) -> Tensor:
        """Append keys and values, and return all of them."""
        count = pairs.shape[3]
        end = self.length + count
        if self._store is None:  # a whole clip's source comes at once, and needs no room to grow
            self._store = pairs.contiguous()
        else:
            if end > self._store.shape[3]:
                self._store = self._with_room(max(2 * end, _LEAST_ROOM))
            self._store.narrow(3, self.length, count).copy_(pairs)
        self.length = end
        return self.pairs

    def keep(self, clips: Tensor) -> None:
        """Drop all but these members of the batch."""
        assert self._store is not None
        self._store = self._store.index_select(1, clips)

    def _with_room(self, entries: int) -> Tensor:
        pairs = self.pairs
        store = pairs.new_empty(*pairs.shape[:3], entries, pairs.shape[4])
        store[:, :, :, : self.length] = pairs
        return store
