"""`hilbertc lsp`: the language server.

`server` speaks the protocol. `analysis` runs the compiler's front end on the editor's text, which
`pieces` parses a declaration at a time and `text` gives positions to. `meanings` and `shapes` say
what a name is, and each other module answers one kind of request.
"""
