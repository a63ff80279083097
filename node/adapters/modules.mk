# Each folder node/adapters/NAME/ that has a module.mk is built into $(BUILD)/modules/NAME.so, which
# weir loads for the URIs of that scheme. So weir starts without the modules' libraries.
#
# A module.mk may set:
#     NAME_PACKAGES   for pkg-config; the module is left out if one is missing
#     NAME_LIBS       for libraries that pkg-config does not know
#     NAME_USERS      tests, fuzzers and tools that link the module's code, as sources
#
# A module may call any of Weir's own code, and gets a private copy of what it calls.

MODULE_FILES := $(wildcard node/adapters/*/module.mk)
include $(MODULE_FILES)

has_packages = $(if $($1_PACKAGES),$(shell pkg-config --exists $($1_PACKAGES) && echo $1),$1)
package_flags = $(if $($1_PACKAGES),$(shell pkg-config $2 $($1_PACKAGES)))
module_cflags = $(patsubst -I%,-isystem %,$(call package_flags,$1,--cflags))
module_libs = $(call package_flags,$1,--libs) $($1_LIBS)
module_objects = $(call built,node/adapters/$1/*.c,.o)

ALL_MODULE_NAMES := $(patsubst node/adapters/%/module.mk,%,$(MODULE_FILES))
MODULE_NAMES := $(foreach name,$(ALL_MODULE_NAMES),$(call has_packages,$(name)))
MODULES := $(MODULE_NAMES:%=$(BUILD)/modules/%.so)

define module_rules
$(BUILD)/modules/$1.so: $(call module_objects,$1) $(BUILD)/internal.a $(BUILD)/modules/exports.map
	$$(call announce,LINK)
	$$(LINK) -shared -Wl,--version-script=$$(filter %.map,$$^) $$(filter-out %.map,$$^) \
		$$(call module_libs,$1) $$(LIBS) -o $$@

$(call module_objects,$1) $(call built,$($1_USERS),.o): LANGUAGE += $$(call module_cflags,$1)
compiler-flags: LANGUAGE += $$(call module_cflags,$1)
ifneq ($(call built,$($1_USERS)),)
$(call built,$($1_USERS)): $(call module_objects,$1)
$(call built,$($1_USERS)): private LIBS := $(BUILD)/internal.a $(call module_libs,$1) $(LIBS) \
	-lcmocka $(if $(filter fuzz,$(VARIANT)),-fsanitize=fuzzer)
endif
endef
$(foreach name,$(MODULE_NAMES),$(eval $(call module_rules,$(name))))

$(BUILD)/modules/exports.map:
	$(call announce,GEN)
	echo '{ global: weir_input_adapter_*; weir_output_adapter_*; weir_module_*; local: *; };' >$@

$(BUILD)/examples/%.so: $(BUILD)/examples/adapters/%.o
	$(call announce,LINK)
	$(LINK) -shared $^ -o $@

.PHONY: modules
all: modules $(patsubst examples/adapters/%.c,$(BUILD)/examples/%.so,$(wildcard examples/adapters/*.c))
$(BUILD)/weir: | $(MODULES)

modules: $(MODULES)
	$(foreach name,$(filter-out $(MODULE_NAMES),$(ALL_MODULE_NAMES)),\
		echo 'the "$(name):" adapter is left out, since it needs $($(name)_PACKAGES)';)

-include $(wildcard $(BUILD)/node/adapters/*/*.d)
