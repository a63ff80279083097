sqlite_PACKAGES := sqlite3
