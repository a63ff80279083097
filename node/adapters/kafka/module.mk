kafka_PACKAGES := rdkafka
kafka_USERS := tests/tools/kafka.c
