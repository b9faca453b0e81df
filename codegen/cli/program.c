// The `tenon` program. Its commands are in libtenon_link.so: see main.cc.
int tenon_program_main(int argc, const char** argv);

int main(int argc, const char** argv) { return tenon_program_main(argc, argv); }
