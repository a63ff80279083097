pcap_PACKAGES := libpcap
pcap_LIBS := -lhttp_parser
pcap_USERS := tests/unit/packets_test.c tests/fuzz/packets_fuzz.c
