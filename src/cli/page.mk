# page.c takes in the page's markup, style and scripts with .incbin, which -MMD does not see.
$(call objects,src/cli/page/page.c): $(wildcard $(addprefix src/cli/page/*.,html css js))
