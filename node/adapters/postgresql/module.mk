postgresql_PACKAGES := libpq
