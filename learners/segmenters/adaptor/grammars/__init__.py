"""From the text of a grammar to the records that kernels read. The built-in grammars are the .lt files here."""
