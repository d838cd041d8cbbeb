"""A store on S3-compatible storage, with one writer by conditional writes.

The writer renews a lease every few seconds. Another waits to see whether the lease changes, and takes it over
if not, so no clocks need agree. Safety rests on the manifest alone: it is replaced only if it is still the
version that this writer last saw, so a writer that has lost its lease can publish nothing.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from learners.errors import InputError
from learners.user_cache import cache_path
from storage.store.folder import LITTER, WRITER_NOTE, Listed, StoreError, busy, md5_of, this_process
from storage.store.manifest import MANIFEST

RENEWAL_SECONDS = 2.0
LEASE_SECONDS = 15.0
_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_REFUSALS = ("NoSuchBucket", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken")


class _Conflict(StoreError):
    pass


class Bucket:
    lock_can_lapse = True

    def __init__(self, url: str) -> None:
        if "@" in urlsplit(url).netloc:
            raise InputError("Keys do not go in a store's address. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        try:
            import boto3
            from botocore.config import Config
        except ImportError as error:
            raise InputError("A store on S3 needs this package's `s3` extra. Install that.") from error
        self._bucket, _, prefix = url.partition("://")[2].rstrip("/").partition("/")
        self._prefix = prefix and f"{prefix}/"
        config = Config(connect_timeout=10, read_timeout=60, retries={"mode": "standard", "max_attempts": 5})
        with self._translating():
            self._client = boto3.Session().client("s3", config=config)
        self._versions: dict[str, str | None] = {}  # ETags, as last read or written
        # Files never change, so queries read a local copy that is fetched once.
        self.path = cache_path("stores", md5_of(f"{self._client.meta.endpoint_url} {self}".encode()))

    def __str__(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}".rstrip("/")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Turns boto's errors into ours. Only an error's code is shown, since a server may quote the access key."""
        from botocore import exceptions

        try:
            yield
        except exceptions.ClientError as error:
            code = error.response.get("Error", {}).get("Code")
            if code in _CONFLICTS:
                raise _Conflict(f"Another run has taken over {self}.") from None
            if code in _REFUSALS:
                raise InputError(
                    f"Cannot use {self}: {code}. Check the bucket, the keys and AWS_ENDPOINT_URL."
                ) from None
            raise StoreError(f"Cannot use {self}: {code}.") from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise InputError(
                f"There are no keys for {self}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None
        except (exceptions.ParamValidationError, exceptions.ProfileNotFound, ValueError):
            raise InputError(f"Cannot use {self}. Check its name, AWS_PROFILE and AWS_ENDPOINT_URL.") from None
        except exceptions.BotoCoreError as error:
            raise StoreError(f"Cannot reach {self}: {type(error).__name__}.") from None

    def _objects(self, prefix: str) -> Iterator[dict[str, Any]]:
        with self._translating():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                yield from (entry for entry in page.get("Contents", []) if not entry["Key"].endswith("/"))

    def is_blank(self) -> bool:
        return all(entry["Key"].removeprefix(self._prefix) in LITTER for entry in self._objects(""))

    def listing(self, subfolder: str) -> dict[str, Listed]:
        return {
            entry["Key"].removeprefix(self._prefix): Listed(entry["Size"], entry["ETag"].strip('"'))
            for entry in self._objects(f"{subfolder}/")
        }

    def read(self, name: str) -> bytes | None:
        try:
            with self._translating():
                answer = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
                content, self._versions[name] = answer["Body"].read(), answer["ETag"]
        except _Conflict:
            content = self._versions[name] = None
        return content

    def write(self, name: str, content: bytes) -> None:
        condition = {}
        if name in (MANIFEST, WRITER_NOTE):
            condition = {"IfMatch": seen} if (seen := self._versions.get(name)) else {"IfNoneMatch": "*"}
        try:
            self._put(name, content, condition)
        except _Conflict:
            # A request that was sent again after its answer got lost conflicts with itself.
            versions = dict(self._versions)
            if self.read(name) != content:
                self._versions[name] = versions.get(name)
                raise

    def _put(self, name: str, content: bytes, condition: dict[str, str]) -> None:
        with self._translating():
            answer = self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=content, **condition)
        self._versions[name] = answer["ETag"]

    def delete(self, name: str) -> None:
        with self._translating():
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)
        (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        self._take_lease()
        released = threading.Event()

        def keep_renewing() -> None:
            while not released.wait(RENEWAL_SECONDS):
                with suppress(StoreError, InputError):  # the next manifest will show whether it mattered
                    self._renew()

        renewer = threading.Thread(target=keep_renewing, daemon=True)
        renewer.start()
        try:
            self._check_conditions_hold()
            yield
        finally:
            released.set()
            renewer.join()
            with suppress(StoreError, InputError):
                self._renew()  # fails if the lease is no longer ours
                self.delete(WRITER_NOTE)

    def _renew(self) -> None:
        self.write(WRITER_NOTE, f"{this_process()}\n{uuid.uuid4()}".encode())

    def _take_lease(self) -> None:
        first = note = self.read(WRITER_NOTE)
        deadline = time.monotonic() + LEASE_SECONDS
        while note is not None and note == first and time.monotonic() < deadline:
            time.sleep(RENEWAL_SECONDS / 4)
            note = self.read(WRITER_NOTE)
        if note not in (None, first):
            raise busy(self, note.decode().partition("\n")[0] if note else "another run")
        try:
            self._renew()
        except _Conflict:
            raise busy(self, "another run") from None

    def _check_conditions_hold(self) -> None:
        for condition in ({"IfNoneMatch": "*"}, {"IfMatch": f'"{md5_of(b"")}"'}):
            with suppress(_Conflict):
                self._put(WRITER_NOTE, this_process().encode(), condition)
                raise InputError(f"The server of {self} ignores conditional writes, so it is unsafe. Use another.")
