# The simulator: all of weir, with its thin layers replaced as it is linked. See README.md here.

SIM_SOURCES := $(wildcard tests/sim/*.c)
SIM_OBJECTS := $(call built,$(SIM_SOURCES),.o) $(BUILD)/tests/sim/weir_main.o
SIM_FAKES = $(shell sed -nE 's/^SIM_FAKE.[^,]+, (\w+),.*/-Wl,--wrap=\1/p' $(SIM_SOURCES))

$(BUILD)/tests/sim/weir_main.o: $(BUILD)/cli/main.o
	$(call announce,GEN)
	objcopy --redefine-sym main=weir_main $< $@

# An object that comes before the archive takes the place of the one there with the same functions.
# That is how network.c and etcd.c replace theirs, and how mutants.py tries a broken one.
$(BUILD)/tests/sim/sim $(BUILD)/tests/sim/mutant: $(SIM_OBJECTS) $(BUILD)/internal.a
	$(call announce,LINK)
	$(LINK) $(SIM_FAKES) -Wl,-z,now $(if $(MUTANT),$(LANGUAGE) -w $(MUTANT)) $^ $(LIBS) -o $@

test-programs: $(if $(filter tests/sim.t,$(TESTS)),$(BUILD)/tests/sim/sim)
