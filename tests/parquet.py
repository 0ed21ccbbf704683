"""Data sets as Hugging Face stores them."""


def write_parquet(path, rows):
    import pyarrow
    import pyarrow.parquet

    path.parent.mkdir(exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    return path


def cache_download(cache, name, file, rows, monkeypatch):
    """As if it had been downloaded before, and the hub were now out of reach."""
    import huggingface_hub.constants

    repository = cache / f"datasets--{name.replace('/', '--')}"
    snapshot = repository / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(snapshot.name)
    write_parquet(snapshot / f"{file}-00000-of-00001-6c73.parquet", rows)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
