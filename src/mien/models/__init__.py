"""The networks and samples that Mien fetches once, by pinned hash."""

from mien.models.cache import ASSETS, FOLDER_VARIABLE, Asset, cache_folder, fetch, is_intact

__all__ = ["ASSETS", "FOLDER_VARIABLE", "Asset", "cache_folder", "fetch", "is_intact"]
