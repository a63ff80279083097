snmp_PACKAGES := netsnmp
