pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

add_executable(gpt2 decoder.c files.c load.c main.c model.c tokenizer.c utf8.c vocabulary.c)
target_link_libraries(gpt2 PRIVATE tenon::io console PkgConfig::JANSSON PkgConfig::PCRE2 m)
