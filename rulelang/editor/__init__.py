"""Support for text editors.

## Setting up an editor

Install `rulelang[lsp]`, and tell your editor to run `rulelang lsp` for `.model` files. The server shows errors and gaps
in rules, completes and explains names, goes to definitions and formats. It never runs a job. A used file that is open
counts as it stands in the editor, even if it is not saved.

### VS Code

The extension in `editors/vscode/` colours models and starts the server. It is not in the Marketplace, so build it with
Node.js. If `rulelang` is not on your `PATH`, give its path in the setting `rulelang.command`.

```sh
cd editors/vscode
npm install
npx @vscode/vsce package --allow-missing-repository --skip-license --out rulelang.vsix
code --install-extension rulelang.vsix
```

### Neovim

Put this in `init.lua`, for version 0.11 or later. It gives no colours.

```lua
vim.filetype.add({ extension = { model = "rulelang" } })
vim.lsp.config("rulelang", { cmd = { "rulelang", "lsp" }, filetypes = { "rulelang" } })
vim.lsp.enable("rulelang")
```

### Helix

Put this in `languages.toml`. It gives no colours.

```toml
[language-server.rulelang]
command = "rulelang"
args = ["lsp"]
[[language]]
name = "rulelang"
scope = "source.rulelang"
file-types = ["model"]
comment-tokens = "#"
language-servers = ["rulelang"]
```

### Other programs

- For Tab completion in bash, zsh, fish or PowerShell, run `rulelang --install-completion` and open a new terminal.
- Pygments, Sphinx and MkDocs can colour models, under the name `rulelang`. For other programs, there is a TextMate
  grammar in `editors/vscode/`.
"""
