"""Folders as dictionaries, so that a test can build and compare whole trees."""

from pathlib import Path


def write(root, tree):
    """`root` is a vault or a path; `tree` maps relative paths to text or bytes."""
    for path, content in tree.items():
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)


def snapshot(root):
    root = root if isinstance(root, Path) else root.root
    return {str(file.relative_to(root)): file.read_bytes() for file in sorted(root.rglob("*")) if file.is_file()}


def configure(vault, toml):
    """The vault keeps its folders."""
    _, opening, rest = (vault.read_text("vaultpipe.toml") or "").partition("\n[folders]\n")
    if opening and "[folders]" not in toml:
        toml += opening + rest.partition("\n\n")[0]
    write(vault, {"vaultpipe.toml": toml})
    vault.reload()
