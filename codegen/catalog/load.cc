#include "codegen/catalog/load.h"

#include <algorithm>
#include <map>
#include <memory>

#include "codegen/catalog/entry.h"
#include "codegen/catalog/expression.h"
#include "codegen/catalog/params.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace embedded {
std::span<const EmbeddedFile> Sources();
}

namespace {

constexpr std::string_view kTargetsFile = "abi/targets.yaml";
constexpr std::string_view kFolder = "abi/catalog/";
constexpr std::string_view kExtension = ".yaml";

// Puts `place` before the message of any error in `body`.
template <typename Body>
auto Within(std::string_view place, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    Fail(place, ": ", error.what());
  }
}

Family ReadFamily(const std::string& name, const Documents& documents, const Catalog& catalog,
                  const TargetSets& sets, const NameSet* wanted) {
  const Yaml& root = documents.families.at(name);
  root.AllowOnly({"title", "summary", "library", "constants", "define", "functions"});
  Family family{
      .name = name,
      .title = root.RequiredText("title"),
      .summary = root.RequiredText("summary"),
      .library = root.Find("library") ? root.Text("library") : "core",
  };
  if (!IsIdentifier(family.library)) Fail("'", family.library, "' is not a library's name");
  for (const Yaml& constant : root.List("constants").items) {
    constant.AllowOnly({"name", "value", "meaning"});
    family.constants.push_back({"TENON_" + constant.RequiredText("name"),
                                ParseInteger(constant.RequiredText("value")),
                                constant.RequiredText("meaning")});
  }
  for (const Yaml& entry : root.List("functions").items) {
    Within(Cat("entry '", entry.Text("name"), "'"),
           [&] { ExpandEntry(entry, documents, catalog, sets, wanted, family); });
  }
  return family;
}

void RequireDistinctNames(const Catalog& catalog) {
  std::map<std::string_view, std::string_view> homes;
  for (const Family& family : catalog.families) {
    const auto claim = [&](const std::string& name) {
      const auto [earlier, is_new] = homes.emplace(name, family.name);
      if (is_new) return;
      Fail(kFolder, family.name, kExtension, ": ", name, " is already defined in ", kFolder,
           earlier->second, kExtension);
    };
    for (const Function& function : family.functions) claim(function.name);
    for (const Constant& constant : family.constants) claim(constant.name);
  }
}

Documents ParseDocuments(std::span<const EmbeddedFile> files) {
  Documents documents;
  for (auto [name, contents] : files) {
    if (!name.starts_with(kFolder) || !name.ends_with(kExtension)) continue;
    const std::string family(name.begin() + kFolder.size(), name.end() - kExtension.size());
    Within(name, [&] {
      const Yaml& root = documents.families[family] = Yaml::Parse(contents);
      for (const Yaml& constant : root.List("constants").items) {
        documents.constants[constant.RequiredText("name")] =
            ParseInteger(constant.RequiredText("value"));
      }
    });
  }
  return documents;
}

// Parsing is most of a small link's time, and a JIT compiler links again and again.
std::shared_ptr<const Documents> CachedDocuments(std::span<const EmbeddedFile> files) {
  if (files.data() != BuiltinSources().data()) {
    return std::make_shared<Documents>(ParseDocuments(files));
  }
  static const auto kBuiltin = std::make_shared<Documents>(ParseDocuments(BuiltinSources()));
  return kBuiltin;
}

Catalog Load(std::span<const EmbeddedFile> files, const NameSet* wanted) {
  const auto targets = std::ranges::find(files, kTargetsFile, &EmbeddedFile::name);
  if (targets == files.end()) Fail(kTargetsFile, " is missing");
  Catalog catalog;
  const TargetSets sets =
      Within(kTargetsFile, [&] { return TargetSets(Yaml::Parse(targets->contents), catalog); });
  if (wanted && wanted->empty()) return catalog;
  const std::shared_ptr<const Documents> documents = CachedDocuments(files);
  for (const auto& [name, root] : documents->families) {
    catalog.families.push_back(Within(Cat(kFolder, name, kExtension), [&] {
      return ReadFamily(name, *documents, catalog, sets, wanted);
    }));
  }
  RequireDistinctNames(catalog);
  return catalog;
}

}  // namespace

Catalog LoadCatalog(std::span<const EmbeddedFile> files) { return Load(files, nullptr); }

Catalog LoadCatalog(std::span<const EmbeddedFile> files, std::span<const std::string> names) {
  const NameSet wanted(names.begin(), names.end());
  return Load(files, &wanted);
}

std::span<const EmbeddedFile> BuiltinSources() { return embedded::Sources(); }

const Catalog& BuiltinCatalog() {
  static const Catalog kCatalog = LoadCatalog(BuiltinSources());
  return kCatalog;
}

}  // namespace tenon
