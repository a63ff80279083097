# The console's page is part of the program, so an installed weir has nothing to find.

# Chart.js 3, as Debian's libjs-chart.js has it.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
PAGE_FILES := $(wildcard $(addprefix cli/console/page/*.,html css js svg))

$(BUILD)/cli/console/chart.js: $(wildcard $(CHART_JS))
	$(call announce,GEN)
	test -f '$(CHART_JS)' || { echo 'there is no $(CHART_JS):' \
		'scripts/setup installs it, or set CHART_JS to chart.min.js of Chart.js 3' >&2; exit 1; }
	cp '$(CHART_JS)' $@

# The folder changes when a file is removed.
$(BUILD)/cli/console/page.c: cli/console/embed cli/console/page $(PAGE_FILES) \
		$(BUILD)/cli/console/chart.js
	$(call announce,GEN)
	sh $< $(PAGE_FILES) $(BUILD)/cli/console/chart.js >$@

$(BUILD)/cli/console/page.o: $(BUILD)/cli/console/page.c cli/console/page.h
	$(call announce,CC)
	$(COMPILE) -c $< -o $@

$(BUILD)/internal.a: $(BUILD)/cli/console/page.o
