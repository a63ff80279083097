smtp_PACKAGES := libcurl
smtp_USERS := tests/fuzz/uri_fuzz.c
