# Installing and packaging. The scripts beside this do the work; see README.md here.

PREFIX ?= /usr/local
REFERENCE := $(addprefix $(BUILD)/packaging/weir.,1 bash zsh fish)
GENERATOR := $(BUILD)/packaging/generate

.PHONY: install uninstall deb dist
install uninstall deb dist: export BUILD := $(BUILD)
install uninstall deb dist: export VERSION := $(VERSION)
install uninstall deb dist: export SONAME := $(SONAME)
install uninstall: export PREFIX := $(PREFIX)
dist: export LAYERS := $(LAYERS)

# Part of `all`, so that `sudo make install` has nothing left to build.
all: $(REFERENCE)

$(GENERATOR): $(call built,packaging/reference/*.c,.o) $(BUILD)/internal.a
	$(call announce,LINK)
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/packaging/weir.1: packaging/weir.1.in $(GENERATOR)
	$(call announce,GEN)
	$(GENERATOR) man >$@.commands
	sed -e 's/@VERSION@/$(VERSION)/' -e '/^@COMMANDS@$$/{r $@.commands' -e 'd}' $< >$@

$(filter-out %.1,$(REFERENCE)): $(BUILD)/packaging/weir.%: $(GENERATOR)
	$(call announce,GEN)
	$(GENERATOR) $* >$@

install: all
	packaging/install

uninstall:
	packaging/install --remove

deb: all
	packaging/deb

dist:
	packaging/dist
