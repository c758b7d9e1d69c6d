// One function describes a type's JSON, and serves for both writing and reading:
//
//   void describe_place(Codec& json, Place& place) {      {
//     json.member("offset", place.offset);                  "offset": 16,
//     json.member("size", place.size);                      "size": 7
//   }                                                     }
//
// A member that no description names is an error, since it might change the meaning of the others.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <map>

#include "record/document.hpp"
#include "record/field.hpp"

namespace supo::record {

// Besides a description, these say how a value is stored. Each applies to the elements of a vector,
// a map or an optional value.

/// A boolean, an integer or a string, as it is.
struct Plain {};
/// A number in a string, since JSON has no infinity and its readers round large integers.
struct Quoted {};
/// An enumerator, by its name.
using Names = std::span<const std::string_view>;
/// By a pair of functions.
template <typename T>
struct Converted {
  boost::json::value (*write)(const T&);
  T (*read)(const Field&);
};

class Codec {
 public:
  template <typename T, typename How = Plain>
  void member(std::string_view key, T& value, const How& how = {}) {
    keys_.push_back(key);
    if (output_ != nullptr) {
      (*output_)[key] = write(value, how);
    } else if (const std::optional<Field> field = input_->find(key)) {
      read(*field, value, how);
    } else if (!missing_) {
      missing_ = key;
    }
  }

  /// A member that is left out when it is unset, empty or false.
  template <typename T, typename How = Plain>
  void optional(std::string_view key, T& value, const How& how = {}) {
    if (output_ != nullptr ? !is_unset(value) : input_->find(key).has_value())
      member(key, value, how);
  }

  /// A member that is stored as the integer with the same bits.
  template <typename Integer, typename T>
  void member_as(std::string_view key, T& value) {
    auto bits = std::bit_cast<Integer>(value);
    member(key, bits);
    value = std::bit_cast<T>(bits);
  }

  /// When reading, throws Error unless the condition holds of the members so far.
  void require(bool condition, std::string_view key, std::string_view problem) const {
    if (!condition && input_ != nullptr && !missing_) (*input_)[key].reject(problem);
  }

  template <typename T, typename How>
  static boost::json::value write(T value, const How& how, boost::json::object object = {}) {
    if constexpr (std::is_same_v<How, Converted<T>>) {
      return how.write(value);
    } else if constexpr (std::is_invocable_v<How, Codec&, T&>) {
      Codec codec(&object, nullptr);
      how(codec, value);
      return object;
    } else if constexpr (requires { value.has_value(); }) {
      return value ? write(*value, how) : nullptr;
    } else if constexpr (kIsList<T>) {
      return array_of(value, [&](const auto& each) { return write<Element<T>>(each, how); });
    } else if constexpr (std::is_enum_v<T>) {
      return boost::json::string(Names(how)[static_cast<size_t>(value)]);
    } else if constexpr (std::is_same_v<How, Quoted>) {
      return boost::json::string(fmt::format("{}", value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      return boost::json::string(value);
    } else {
      return value;
    }
  }

  /// Throws Error, naming the field at fault. `keys` are members that the caller has read.
  template <typename T, typename How>
  static void read(const Field& field, T& value, const How& how,
                   std::vector<std::string_view> keys = {}) {
    if constexpr (std::is_same_v<How, Converted<T>>) {
      value = how.read(field);
    } else if constexpr (std::is_invocable_v<How, Codec&, T&>) {
      Codec codec(nullptr, &field);
      codec.keys_ = std::move(keys);
      how(codec, value);
      field.allow_only(codec.keys_);
      if (codec.missing_) field.reject(fmt::format("has no \"{}\"", *codec.missing_));
    } else if constexpr (requires { value.has_value(); }) {
      read(field, value.emplace(typename T::value_type()), how);
    } else if constexpr (kIsList<T>) {
      const std::vector<Field> fields = field.elements();
      std::vector<Element<T>> elements(fields.size());
      for (size_t i = 0; i < fields.size(); ++i) read(fields[i], elements[i], how);
      value = T(elements.begin(), elements.end());
      if (value.size() != elements.size()) field.reject("has a name twice");
    } else if constexpr (std::is_enum_v<T>) {
      value = field.choice<T>(how);
    } else if constexpr (std::is_same_v<How, Quoted>) {
      const std::string text = field.text();
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc() || end != text.data() + text.size()) field.reject("is not a number");
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = field.text();
    } else if constexpr (std::is_same_v<T, bool>) {
      value = field.boolean();
    } else {
      value = field.integer<T>();
    }
  }

 private:
  template <typename T>
  static constexpr bool kIsList = std::ranges::range<T> && !std::is_same_v<T, std::string>;

  template <typename T>
  static T element_of(const std::vector<T>&);
  template <typename Key, typename T>
  static std::pair<Key, T> element_of(const std::map<Key, T>&);
  template <typename List>
  using Element = decltype(element_of(std::declval<List>()));

  template <typename T>
  static bool is_unset(const T& value) {
    if constexpr (requires { value.empty(); }) {
      return value.empty();
    } else {
      return !value;
    }
  }

  Codec(boost::json::object* output, const Field* input) : output_(output), input_(input) {}

  boost::json::object* output_;
  const Field* input_;
  std::vector<std::string_view> keys_;
  std::optional<std::string_view> missing_;
};

template <typename T>
boost::json::value write_document(const Format& format, T value, void (*describe)(Codec&, T&)) {
  return Codec::write(std::move(value), describe, new_document(format));
}

/// The document must have passed check_format(). Throws Error, naming the field at fault.
template <typename T>
T read_document(const boost::json::value& document, void (*describe)(Codec&, T&)) {
  T value;
  Codec::read(Field(document), value, describe, {"format", "version"});
  return value;
}

}  // namespace supo::record
