"""A store on S3-compatible storage, with one writer by conditional writes.

Safety rests on the manifest alone: it is replaced only if it is still the version that this writer last wrote, so a
writer that has lost its lease can publish nothing.

Any request may be lost, lose its reply or land late. So each conditional write carries a stamp that no other has,
and a writer that is refused reads the stamp back to see whose write is there. Equal contents would not tell.
"""

import itertools
import random
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from learners.errors import InputError
from learners.user_cache import cache_path
from storage.store.manifest import MANIFEST
from storage.store.places.folder import ACTIVITY, LITTER, WRITER_NOTE, Listed, StoreError, TakenOver, md5_of
from storage.store.places.lease import lease

OUTAGE_SECONDS = 600.0  # how long a request is tried again
BRIEF_SECONDS = 2.0  # the same where nobody should be kept waiting; also, how long an outage goes unmentioned
REPLY_SECONDS, BRIEF_REPLY_SECONDS = 30.0, 4.0
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 5.0

_REFUSALS = ("NoSuchBucket", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken")
_PASSING_CODES = ("RequestTimeout", "SlowDown", "IncompleteBody", "BadDigest")
_PASSING_STATUSES = (408, 409, 429, 500, 502, 503, 504)  # 409: another conditional write is under way
_PERMISSIONS = {"ListObjectsV2": "ListBucket"}  # the others are named as their requests are
_STAMP = "stamp"
_RELEASED = b"released\n"
_WORKING: set[tuple[str, str]] = set()  # the endpoints and buckets that have answered this process
Result = TypeVar("Result")


class _Passing(Exception):
    """A fault that may pass. The request may or may not have had its effect."""


class _Unmet(Exception):
    """The object is missing, or is not the version that was asked for."""


class _Denied(InputError):
    pass


class _Object(NamedTuple):
    content: bytes
    version: str
    stamp: str


@cache
def _api_descriptions() -> Any:
    """Loading them is most of what a client costs, and one command opens its store several times."""
    from botocore.loaders import create_loader

    return create_loader()


class Bucket:
    lock_can_lapse = True

    def __init__(self, url: str) -> None:
        if "@" in urlsplit(url).netloc:
            raise InputError("Keys do not go in a store's address. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        try:
            import boto3
            from botocore.config import Config
            from botocore.session import get_session
        except ImportError as error:
            raise InputError("A store on S3 needs this package's `s3` extra. Install that.") from error
        self._bucket, _, prefix = url.partition("://")[2].rstrip("/").partition("/")
        self._prefix = prefix and f"{prefix}/"
        with self._translating():
            core = get_session()
            core.register_component("data_loader", _api_descriptions())
            session, once = boto3.Session(botocore_session=core), {"mode": "standard", "total_max_attempts": 1}
            self._client, self._brief_client = (
                session.client("s3", config=Config(connect_timeout=seconds, read_timeout=seconds, retries=once))
                for seconds in (REPLY_SECONDS, BRIEF_REPLY_SECONDS)
            )
        self._server = (self._client.meta.endpoint_url, self._bucket)
        self._is_out = False
        self._author = uuid.uuid4().hex
        self._seen: dict[str, str | None] = {}  # the versions on which conditional writes depend
        self.written: dict[str, str] = {}
        self.before_release: Callable[[], None] = lambda: None
        # Files never change, so queries read a local copy that is fetched once.
        self.path = cache_path("stores", md5_of(f"{self._client.meta.endpoint_url} {self}".encode()))

    def __str__(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}".rstrip("/")

    def is_blank(self) -> bool:
        return all(name in LITTER for name, _ in self._objects(""))

    def listing(self, subfolder: str) -> dict[str, Listed]:
        return dict(self._objects(f"{subfolder}/"))

    def read(self, name: str) -> bytes | None:
        found = self._retrying(lambda client: self._get(client, name))
        # Once a writer has claimed the manifest, merely reading a successor's must not let it replace that.
        if name == WRITER_NOTE or (name == MANIFEST and name not in self.written):
            self._seen[name] = found.version if found else None
        return found.content if found else None

    def write(self, name: str, content: bytes) -> None:
        if name != MANIFEST:
            version = self._retrying(lambda client: self._put(client, name, content), is_brief=name == ACTIVITY)
            self.written[name] = version.strip('"')
        elif not self.replace(name, content):
            raise TakenOver(self)

    def delete(self, name: str) -> None:
        with suppress(_Unmet):
            self._retrying(lambda client: client.delete_object(Bucket=self._bucket, Key=self._prefix + name))
        (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        self.written.pop(MANIFEST, None)
        with lease(self, _Note(self)):
            self._check_conditions_hold()
            try:
                yield
            finally:
                self.before_release()

    def replace(self, name: str, content: bytes, is_brief: bool = False) -> bool:
        """Writes the object, unless somebody else has since this process last saw it."""
        stamp = f"{self._author}-{uuid.uuid4().hex}"

        def attempt(client: Any) -> str | None:
            condition = {"IfMatch": seen} if (seen := self._seen.get(name)) else {"IfNoneMatch": "*"}
            with suppress(_Unmet):
                return self._put(client, name, content, Metadata={_STAMP: stamp}, **condition)
            found = self._get(client, name)
            if not found or not found.stamp.startswith(self._author):
                return None
            if found.stamp != stamp:
                self._seen[name] = found.version
                raise _Passing("a write that was given up has landed")
            return found.version

        if version := self._retrying(attempt, is_brief):
            self._seen[name] = self.written[name] = version
        return bool(version)

    def _check_conditions_hold(self) -> None:
        def is_ignored(**condition: str) -> bool:
            with suppress(_Unmet):
                return bool(self._retrying(lambda client: self._put(client, WRITER_NOTE, _RELEASED, **condition)))
            return False

        if is_ignored(IfNoneMatch="*") or is_ignored(IfMatch=f'"{uuid.uuid4().hex}"'):
            raise InputError(f"The server of {self} ignores conditional writes, so it is unsafe. Use another.")

    def _objects(self, prefix: str) -> Iterator[tuple[str, Listed]]:
        request = {"Bucket": self._bucket, "Prefix": self._prefix + prefix}
        while True:
            page = self._retrying(lambda client: client.list_objects_v2(**request))
            for entry in page.get("Contents", []):
                if not entry["Key"].endswith("/"):
                    yield entry["Key"].removeprefix(self._prefix), Listed(entry["Size"], entry["ETag"].strip('"'))
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def _get(self, client: Any, name: str) -> _Object | None:
        key = self._prefix + name
        try:
            with self._translating():
                answer = client.get_object(Bucket=self._bucket, Key=key)
                metadata = {field.lower(): value for field, value in answer["Metadata"].items()}
                return _Object(answer["Body"].read(), answer["ETag"], metadata.get(_STAMP, ""))
        except _Unmet:
            return None
        except _Denied:
            # S3 also says this of a missing key, to whoever may not list the whole bucket.
            listed = client.list_objects_v2(Bucket=self._bucket, Prefix=key, MaxKeys=1).get("Contents", [])
            if any(entry["Key"] == key for entry in listed):
                raise
            return None

    def _put(self, client: Any, name: str, content: bytes, **options: Any) -> str:
        with self._translating():
            return client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=content, **options)["ETag"]

    def _retrying(self, attempt: Callable[[Any], Result], is_brief: bool = False) -> Result:
        """Rides out an outage. It is brief after Ctrl-C, and with a server that may be a mistyped one."""
        interrupt = handled if isinstance(handled := sys.exception(), KeyboardInterrupt) else None
        if interrupt and self._is_out:
            raise interrupt
        is_patient = self._server in _WORKING and not is_brief and not interrupt
        started, pause, has_said = time.monotonic(), FIRST_PAUSE_SECONDS, False
        for tries in itertools.count(1):
            try:
                with self._translating():
                    result = attempt(self._client if is_patient else self._brief_client)
                break
            except _Passing as fault:
                cause, waited = str(fault), time.monotonic() - started
            self._is_out |= waited > BRIEF_SECONDS
            if tries > 1 and waited > (OUTAGE_SECONDS if is_patient else BRIEF_SECONDS):
                if is_patient:
                    _WORKING.discard(self._server)  # what is left to do on the way out must not wait as long again
                advice = f"Gave up after {waited:.0f} s." if is_patient else "Check AWS_ENDPOINT_URL and the network."
                raise interrupt or StoreError(f"Cannot reach {self}: {cause}. {advice}")
            if is_patient and waited > BRIEF_SECONDS and not has_said:
                has_said, minutes = True, OUTAGE_SECONDS / 60
                print(f"Waiting up to {minutes:.0f} minutes for {self}: {cause}. Ctrl-C stops.", file=sys.stderr)
            time.sleep(pause * random.SystemRandom().uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        if has_said:
            print(f"{self} answers again, after {time.monotonic() - started:.0f} s.", file=sys.stderr)
        self._is_out = False
        _WORKING.add(self._server)
        return result

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Turns boto's errors into ours. Only an error's code is shown, since a server may quote the access key."""
        from botocore import exceptions, parsers
        from urllib3.exceptions import HTTPError

        try:
            yield
        except exceptions.ClientError as error:
            raise self._meaning_of(error) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise InputError(
                f"There are no keys for {self}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None
        except (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            exceptions.IncompleteReadError,
            exceptions.FlexibleChecksumError,
            exceptions.CredentialRetrievalError,
            parsers.ResponseParserError,
            HTTPError,
        ) as error:
            raise _Passing(type(error).__name__) from None
        except InputError:
            raise
        except (exceptions.ParamValidationError, exceptions.ProfileNotFound, ValueError):
            raise InputError(f"Cannot use {self}. Check its name, AWS_PROFILE and AWS_ENDPOINT_URL.") from None
        except exceptions.BotoCoreError as error:
            raise StoreError(f"Cannot reach {self}: {type(error).__name__}.") from None

    def _meaning_of(self, error: Any) -> Exception:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        code = error.response.get("Error", {}).get("Code") or str(status)
        if status == 412 or code == "NoSuchKey":
            return _Unmet()
        if code == "AccessDenied":
            permission = _PERMISSIONS.get(error.operation_name, error.operation_name)
            return _Denied(f"Cannot use {self}: {code}. Check that the keys have the permission s3:{permission}.")
        if code in _REFUSALS:
            return InputError(f"Cannot use {self}: {code}. Check the bucket, the keys and AWS_ENDPOINT_URL.")
        # A mere status comes from a gateway, or from a reply that was cut short.
        if code in _PASSING_CODES or status in _PASSING_STATUSES or code.isdecimal():
            return _Passing(code)
        return StoreError(f"Cannot use {self}: {code}.")


class _Note(NamedTuple):
    """The note of a lease. It is never deleted, since a deletion that landed late would remove a successor's."""

    bucket: Bucket

    def read(self) -> bytes | None:
        content = self.bucket.read(WRITER_NOTE)
        return None if content is None or content.startswith(_RELEASED) else content

    def take(self, content: bytes) -> bool:
        return self.bucket.replace(WRITER_NOTE, content)

    def renew(self, content: bytes) -> bool:
        return self.bucket.replace(WRITER_NOTE, content, is_brief=True)

    def release(self) -> bool:
        return self.renew(_RELEASED + uuid.uuid4().hex.encode())
